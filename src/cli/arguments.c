/* Reads a command's words, by the library's table of options. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "print.h"

/* getopt_long returns a long option as FIRST_CODE plus its position. */
enum { FIRST_CODE = 256, OPERAND_CODE = 1 };

static size_t option_count(void)
{
    int count = 0;
    while (ingot_option(count))
        count++;
    return (size_t)count;
}

static Phrase flag_of(const IngotOption *option)
{
    return phrase("--%s", option->name);
}

static IngotStatus refuse_unknown(const Command *command, const char *word)
{
    Phrase *texts = require_memory(calloc(option_count() + 1, sizeof *texts));
    const char **flags = require_memory(calloc(option_count() + 1, sizeof *flags));
    for (int i = 0, count = 0; ingot_option(i); i++) {
        texts[i] = flag_of(ingot_option(i));
        if (command_takes(command, ingot_option(i)))
            flags[count++] = texts[i].text;
    }
    Phrase flag = phrase("%.*s", (int)strcspn(word, "="), word);
    IngotStatus status = print_usage_error(command->name, "unknown option", flag.text, flags);
    free(flags);
    free(texts);
    return status;
}

/* The option that getopt_long found in `word`. Abbreviations do not count, because a later option
 * could make them ambiguous. Nor do the options that only the library has. */
static const IngotOption *find_option(int code, const char *word)
{
    if (code >= FIRST_CODE) {
        const IngotOption *option = ingot_option(code - FIRST_CODE);
        bool is_whole = strcspn(word, "=") == strlen(flag_of(option).text);
        return is_whole && option->commands[0] ? option : NULL;
    }
    for (int i = 0; code && ingot_option(i); i++)
        if (ingot_option(i)->letter == code)
            return ingot_option(i);
    return NULL;
}

/* For the options that only the command line has. */
static IngotStatus keep(Ingot *ingot, const char *name, const char *value, Arguments *arguments)
{
    if (strcmp(name, "data") == 0)
        return ingot_set_option(ingot, "input", value);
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
        abort(); /* the table has an option that nothing uses */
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
    const IngotOption *option = find_option(malformed ? optopt : code, word);
    if (!option)
        return refuse_unknown(command, word);
    const char *complaint = NULL;
    if (malformed)
        complaint = code == ':' ? "a value must follow" : "no value may follow";
    /* A value in the option's own word, as in --html=--a, is surely meant. */
    else if (option->placeholder && optarg == next_word && is_option(optarg))
        complaint = "a value, and not another option, must follow";
    if (!command_takes(command, option))
        complaint = "this command does not take";
    if (complaint)
        return print_usage_error(command->name, complaint, flag_of(option).text, NULL);
    arguments->has_target |= strcmp(option->name, "target") == 0;
    if (command->takes_lane_list && strcmp(option->name, "lanes") == 0) {
        arguments->lanes = optarg;
        return INGOT_OK;
    }
    const char *value = option->placeholder ? optarg : NULL;
    return option->is_command_line_only ? keep(ingot, option->name, value, arguments)
                                        : ingot_set_option(ingot, option->name, value);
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

/* For getopt_long. The caller frees it. */
static struct option *long_options(void)
{
    struct option *all = require_memory(calloc(option_count() + 1, sizeof *all));
    for (int i = 0; ingot_option(i); i++) {
        int argument = ingot_option(i)->placeholder ? required_argument : no_argument;
        all[i] = (struct option){ingot_option(i)->name, argument, NULL, FIRST_CODE + i};
    }
    return all;
}

/* For getopt_long. "-" returns operands in their order, and ":" tells of a missing value. */
static Phrase short_options(void)
{
    Phrase letters = phrase("-:");
    for (int i = 0; ingot_option(i); i++) {
        const IngotOption *option = ingot_option(i);
        if (option->letter)
            letters =
                phrase("%s%c%s", letters.text, option->letter, option->placeholder ? ":" : "");
    }
    return letters;
}

IngotStatus arguments_parse(Ingot *ingot, const Command *command, int count, char **words,
                            Arguments *arguments)
{
    struct option *names = long_options();
    Phrase letters = short_options();
    /* Operands are gathered at the front of `words`, in places that have already been read. */
    *arguments = (Arguments){.operands = words};
    opterr = 0;
    IngotStatus status = INGOT_OK;
    while (!status && optind < count && !arguments->help) {
        char **at = &words[optind];
        int code = getopt_long(count, words, letters.text, names, NULL);
        if (code == -1)
            break;
        if (code == OPERAND_CODE)
            words[arguments->operand_count++] = *at;
        else
            status = take_option(ingot, command, code, at, arguments);
    }
    free(names);
    if (status)
        return status;
    while (optind < count)
        words[arguments->operand_count++] = words[optind++];
    return arguments->help ? INGOT_OK : check_operands(ingot, command, arguments);
}
