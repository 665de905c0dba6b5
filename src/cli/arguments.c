/* The options of all commands: one table drives both parsing and --help. */
#include <getopt.h>
#include <string.h>

#include "command.h"
#include "print.h"

typedef struct {
    const char *flag; /* with its dashes */
    char letter;
    unsigned set; /* 0 for all commands */
    const char *value, *help;
} Option;

static const Option options[] = {
    {"--output", 'o', TAKES_OUTPUT, "DIR", "the folder to write to"},
    {"--input", 'i', TAKES_INPUT, "[NAME=]FILE", "an input, as .npy or .pb; in order, or by name"},
    {"--data", 0, TAKES_DATA, "[NAME=]FILE", "an input's samples, along the first axis"},
    {"--labels", 0, TAKES_DATA, "FILE", "each sample's class, as a number or a one-hot row"},
    {"--threshold", 0, TAKES_THRESHOLD, "SCORE", "above this, a single score means class 1"},
    {"--dump-tensors", 0, TAKES_DUMP_TENSORS, "DIR", "also write every layer's result"},
    {"--ir", 0, TAKES_VIEW, "graph|dot", "print text (the default), or input for Graphviz"},
    {"--after", 0, TAKES_VIEW, "PASS", "stop after this pass; `import` is the first"},
    {"--target", 0, TAKES_MODEL_OPTIONS, "TARGET", "see `ingot targets`; the default is native"},
    {"--name", 0, TAKES_MODEL_OPTIONS, "NAME", "prefix of files and symbols; default: the file's"},
    {"--json", 0, TAKES_JSON, NULL, "print the report as JSON, and nothing else"},
    {"--html", 0, TAKES_HTML, "FILE", "also write the report as a page for a browser"},
    {"--force", 0, TAKES_OUTPUT | TAKES_HTML, NULL, "replace files that Ingot did not write"},
    {"--help", 'h', 0, NULL, "print this"},

    {"--dim", 0, TAKES_MODEL_OPTIONS, "NAME=SIZE", "fix an open size, as in batch=1"},
    {"--shape", 0, TAKES_MODEL_OPTIONS, "INPUT=SHAPE", "fix an input's shape, as in x=1x3x8x8"},
    {"--const", 0, TAKES_MODEL_OPTIONS, "INPUT=FILE", "make an input a constant"},
    {"--params", 0, TAKES_MODEL_OPTIONS, "FILE", "a Relay model's weights, as TVM saves them"},
    {"--op", 0, TAKES_MODEL_OPTIONS, "TYPE=FILE.py", "define an operator with a loop script"},
    {"--io", 0, TAKES_MODEL_OPTIONS, "int8", "drop a quantised model's float inputs and outputs"},

    {"--ram", 0, TAKES_MODEL_OPTIONS, "SIZE", "use the fastest plan that fits, as in 64K"},
    {"--flash", 0, TAKES_MODEL_OPTIONS, "SIZE", "fail if constants and code need more"},
    {"--no-memory-reuse", 0, TAKES_MODEL_OPTIONS, NULL, "give every tensor memory of its own"},

    {"--threads", 0, TAKES_MODEL_OPTIONS, "N", "run on N threads, with OpenMP; the default is 1"},
    {"--precision", 0, TAKES_MODEL_OPTIONS, "TYPE",
     "on a GPU: f16, bf16 or tf32, float32's default"},
    {"--weights", 0, TAKES_MODEL_OPTIONS, "FORM",
     "arrays, file, or auto: a file if they are large"},
    {"--self-test", 0, TAKES_CODE_OPTIONS, NULL, "add NAME_self_test, with an answer found here"},
    {"--package", 0, TAKES_CODE_OPTIONS, "SYSTEM", "lay the code out for cmake, arduino or zephyr"},
    {"--depfile", 0, TAKES_CODE_OPTIONS, "FILE",
     "list the files that were read, as a rule for Make"},
    {"--no-winograd", 0, TAKES_MODEL_OPTIONS, NULL, "use only direct convolution"},

    {"--quantize", 0, TAKES_MODEL_OPTIONS, "[NAME=]FILE",
     "make it int8, calibrated on these samples"},
    {"--ranges", 0, TAKES_MODEL_OPTIONS, "METHOD", "calibrate by min-max (the default), or robust"},
    {"--keep-float", 0, TAKES_MODEL_OPTIONS, "NAME", "do not quantise this layer or operator"},
    {"--no-bias-correction", 0, TAKES_MODEL_OPTIONS, NULL, "leave the shift from rounded weights"},

    {"--train", 0, TAKES_MODEL_OPTIONS, "SCHEME",
     "what to train: last, bias, all, auto, or a file"},
    {"--loss", 0, TAKES_MODEL_OPTIONS, "LOSS", "cross-entropy (the default) or squared-error"},
    {"--epochs", 0, TAKES_DESCENT, "N", "passes over the data; the default is 5"},
    {"--rate", 0, TAKES_DESCENT, "RATE", "the first step's learning rate; the default is 0.01"},
    {"--checkpoint", 0, TAKES_MODEL_OPTIONS, "FILE", "start from these trained weights"},

    {"--lanes", 0, TAKES_MODEL_OPTIONS, "N|RxC", "the width of generated hardware"},
    {"--fixed-point", 0, TAKES_MODEL_OPTIONS, "QI.F",
     "what floats become in Calyx; default Q16.16"},
    {"--max-cycles", 0, TAKES_MODEL_OPTIONS, "N", "end a simulated run that takes longer"},
    {"--waveform", 0, TAKES_INPUT, "FILE.vcd", "record the signals of --target rtl"},
    {"--offload", 0, TAKES_MODEL_OPTIONS, "LIB.so|adder", "give operators to a Verilator device"},
    {"--reset-cycles", 0, TAKES_MODEL_OPTIONS, "N", "how long that device is reset; default 1"},
    {"--cycle-counter", 0, TAKES_MODEL_OPTIONS, "ID", "its register that counts cycles; default 0"},
    {"--no-cycle-counter", 0, TAKES_MODEL_OPTIONS, NULL, "it has no such register"},
    {"--device-timeout", 0, TAKES_MODEL_OPTIONS, "SECS", "how long one call of it may take"},
};

/* In --help, each title stands over the options from its `first` on. */
static const struct {
    const char *first, *title;
} groups[] = {
    {"--output", "Options"},
    {"--dim", "Model options"},
    {"--ram", "Memory options"},
    {"--threads", "Code options"},
    {"--quantize", "Quantisation options"},
    {"--train", "Training options"},
    {"--lanes", "Hardware options"},
    {"", NULL},
};

/* getopt_long returns a long option as FIRST_CODE plus its position. */
enum { OPTION_COUNT = sizeof options / sizeof options[0], FIRST_CODE = 256, OPERAND_CODE = 1 };

static bool takes(const Command *command, const Option *option)
{
    return !option->set || command->options & option->set;
}

/* The manual page and the shell completion are made from this text, so its layout must stay. */
void arguments_print_help(const Command *command)
{
    printf("usage: ingot %s%s%s [options]\n\n%s\n", command->name, command->synopsis[0] ? " " : "",
           command->synopsis, command->details);
    const char *title = NULL;
    for (int i = 0, group = 0; i < OPTION_COUNT; i++) {
        const Option *option = &options[i];
        if (strcmp(option->flag, groups[group].first) == 0)
            title = groups[group++].title;
        if (!takes(command, option))
            continue;
        if (title)
            print_title(stdout, title);
        title = NULL;
        Phrase letter = option->letter ? phrase("-%c,", option->letter) : phrase("   ");
        Phrase form = phrase("%s %s", option->flag, option->value ? option->value : "");
        printf("  %s %-22s  %s\n", letter.text, form.text, option->help);
    }
    print_title(stdout, "Example");
    printf("  %s\n", command->example);
}

static IngotStatus refuse_unknown(const Command *command, const char *word)
{
    const char *flags[OPTION_COUNT + 1] = {0};
    for (int i = 0, count = 0; i < OPTION_COUNT; i++)
        if (takes(command, &options[i]))
            flags[count++] = options[i].flag;
    Phrase flag = phrase("%.*s", (int)strcspn(word, "="), word);
    return print_usage_error(command->name, "unknown option", flag.text, flags);
}

/* The option that getopt_long found in `word`. Abbreviations do not count, because a later option
 * could make them ambiguous. */
static const Option *find_option(int code, const char *word)
{
    if (code >= FIRST_CODE) {
        const Option *option = &options[code - FIRST_CODE];
        return strcspn(word, "=") == strlen(option->flag) ? option : NULL;
    }
    for (int i = 0; code && i < OPTION_COUNT; i++)
        if (options[i].letter == code)
            return &options[i];
    return NULL;
}

static IngotStatus apply(Ingot *ingot, const char *name, const char *value, Arguments *arguments)
{
    if (strcmp(name, "output") == 0)
        arguments->output = value;
    else if (strcmp(name, "html") == 0)
        arguments->html = value;
    else if (strcmp(name, "ir") == 0)
        arguments->ir = value;
    else if (strcmp(name, "after") == 0)
        arguments->after = value;
    else if (strcmp(name, "json") == 0)
        arguments->json = true;
    else if (strcmp(name, "help") == 0)
        arguments->help = true;
    else
        return ingot_set_option(ingot, strcmp(name, "data") == 0 ? "input" : name, value);
    return INGOT_OK;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || find_option(word[1], word));
}

static IngotStatus take_option(Ingot *ingot, const Command *command, int code, char *const *words,
                               Arguments *arguments)
{
    const char *word = words[0], *next_word = words[1];
    bool malformed = code == '?' || code == ':';
    const Option *option = find_option(malformed ? optopt : code, word);
    if (!option)
        return refuse_unknown(command, word);
    const char *complaint = NULL;
    if (malformed)
        complaint = code == ':' ? "a value must follow" : "no value may follow";
    /* A value in the option's own word, as in --html=--a, is surely meant. */
    else if (option->value && optarg == next_word && is_option(optarg))
        complaint = "a value, and not another option, must follow";
    if (!takes(command, option))
        complaint = "this command does not take";
    if (complaint)
        return print_usage_error(command->name, complaint, option->flag, NULL);
    arguments->has_target |= strcmp(option->flag, "--target") == 0;
    if (command->options & TAKES_LANE_LIST && strcmp(option->flag, "--lanes") == 0) {
        arguments->lanes = optarg;
        return INGOT_OK;
    }
    return apply(ingot, option->flag + 2, option->value ? optarg : NULL, arguments);
}

static IngotStatus check_operands(Ingot *ingot, const Command *command, const Arguments *arguments)
{
    int least = command->operands != OPERANDS_NONE;
    if (arguments->operand_count < least)
        return print_usage_error(command->name, "missing argument",
                                 command->operands == OPERANDS_MODEL ? "MODEL" : "CASE_DIR", NULL);
    if (arguments->operand_count > least && command->operands != OPERANDS_FOLDERS)
        return print_usage_error(command->name, "unexpected argument", arguments->operands[least],
                                 NULL);
    if (command->needs_output && !arguments->output)
        return print_usage_error(command->name, "missing option", "-o DIR", NULL);
    if (command->operands != OPERANDS_MODEL)
        return INGOT_OK;
    IngotStatus status = ingot_set_destination(ingot, arguments->output, arguments->html);
    return status ? status : ingot_set_model_file(ingot, arguments->operands[0]);
}

IngotStatus arguments_parse(Ingot *ingot, const Command *command, int count, char **words,
                            Arguments *arguments)
{
    struct option long_options[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        long_options[i] =
            (struct option){options[i].flag + 2, options[i].value ? required_argument : no_argument,
                            NULL, FIRST_CODE + i};
    /* Operands are gathered at the front of `words`, in places that have already been read. */
    *arguments = (Arguments){.operands = words};
    opterr = 0;
    while (optind < count && !arguments->help) {
        char **at = &words[optind];
        int code = getopt_long(count, words, "-:o:i:h", long_options, NULL);
        if (code == -1)
            break;
        IngotStatus status = INGOT_OK;
        if (code == OPERAND_CODE)
            words[arguments->operand_count++] = *at;
        else
            status = take_option(ingot, command, code, at, arguments);
        if (status)
            return status;
    }
    while (optind < count)
        words[arguments->operand_count++] = words[optind++];
    return arguments->help ? INGOT_OK : check_operands(ingot, command, arguments);
}
