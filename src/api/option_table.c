/* Every option, declared once. The library, the command line's parser and help, the man page, shell
 * completion and Python's keywords all read this table.
 *
 * A row starts with the name, the placeholder for its value, the kind of value and the commands.
 * ingot.h tells the rest of `about`. Then comes what the option sets: a field of Options, through
 * one of the macros below, or a function that reads a value with a form of its own. An option that
 * only the command line has is used in src/cli/arguments.c instead. */
#include <limits.h>

#include "api/options.h"
#include "driver/training.h"

enum { MAX_THREADS = 1024, MAX_EPOCHS = 100000 };

#define MODEL_COMMANDS "compile run inspect profile verify eval train sweep dump"
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HELP_WITH_DEFAULT(before, value, after) .help = before value after, .default_value = value

/* _Generic makes a field of the wrong type an error. */
#define FIELD(name) (((Options *)0)->name)
#define BOOL_AT(name) _Generic(FIELD(name), bool : offsetof(Options, name))
#define INT_AT(name) _Generic(FIELD(name), int : offsetof(Options, name))
#define TEXT_AT(name) _Generic(FIELD(name), const char * : offsetof(Options, name))

#define TURNS_ON(name) .set = option_store_true, .field = BOOL_AT(name)
#define TURNS_OFF(name) .set = option_store_false, .field = BOOL_AT(name)
#define TEXT_IN(name) .set = option_store_text, .field = TEXT_AT(name)
#define NUMBER_IN(name, low, high) \
    .set = option_store_number, .field = INT_AT(name), .least = (low), .most = (high)

/* In the order of Precision. */
static const char *const precisions[] = {"f16", "bf16", "tf32", NULL};
static const char *const weights_forms[] = {
    [WEIGHTS_AUTO] = "auto", [WEIGHTS_ARRAYS] = "arrays", [WEIGHTS_FILE] = "file", NULL};

const OptionRow option_table[] = {
    {.about = {"output", "DIR", INGOT_VALUE_FOLDER, "compile run eval train",
               .help = "the folder to write to", .letter = 'o', .heading = "Options",
               .is_command_line_only = true}},
    {.about = {"input", "[NAME=]FILE", INGOT_VALUE_FILE, "run profile",
               .help = "an input, as .npy or .pb; in order, or by name", .letter = 'i'},
     .set = option_input},
    {.about = {"then", NULL, INGOT_VALUE_NONE, "run profile",
               .help = "the inputs that follow are for the next run"},
     .set = option_then},
    {.about = {"data", "[NAME=]FILE", INGOT_VALUE_FILE, "eval train",
               .help = "an input's samples, along the first axis", .is_command_line_only = true}},
    {.about = {"labels", "FILE", INGOT_VALUE_FILE, "eval train",
               .help = "each sample's class, as a number or a one-hot row"},
     TEXT_IN(labels)},
    {.about = {"threshold", "SCORE", INGOT_VALUE_TEXT, "eval",
               .help = "above this, a single score means class 1"},
     .set = option_threshold},
    {.about = {"dump-tensors", "DIR", INGOT_VALUE_FOLDER, "run",
               .help = "also write every layer's result"},
     TEXT_IN(tensor_folder),
     .wanted = "a folder"},
    {.about = {"ir", "graph|dot", INGOT_VALUE_CHOICE, "dump",
               .help = "print text (the default), or input for Graphviz", .default_value = "graph",
               .choices = dump_forms, .is_command_line_only = true}},
    {.about = {"after", "PASS", INGOT_VALUE_TEXT, "dump",
               .help = "stop after this pass; `import` is the first",
               .is_command_line_only = true}},
    {.about = {"target", "TARGET", INGOT_VALUE_TARGET, MODEL_COMMANDS,
               HELP_WITH_DEFAULT("see `ingot targets`; the default is ", "native", "")},
     .set = option_target,
     .suits_cases = true},
    {.about = {"name", "NAME", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "prefix of files and symbols; default: the file's"},
     .set = option_name},
    {.about = {"json", NULL, INGOT_VALUE_NONE,
               "compile run inspect profile verify eval train sweep targets",
               .help = "print the report as JSON, and nothing else", .is_command_line_only = true}},
    {.about = {"html", "FILE", INGOT_VALUE_FILE, "inspect profile",
               .help = "also write the report as a page for a browser",
               .is_command_line_only = true}},
    {.about = {"force", NULL, INGOT_VALUE_NONE, "compile run inspect profile eval train",
               .help = "replace files that Ingot did not write"},
     TURNS_ON(force)},
    {.about = {"help", NULL, INGOT_VALUE_NONE, MODEL_COMMANDS " targets operators",
               .help = "print this", .letter = 'h', .is_command_line_only = true}},

    {.about = {"dim", "NAME=SIZE", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "fix or bound an open size: batch=1, length=1..512",
               .heading = "Model options"},
     .set = option_dim,
     .suits_cases = true},
    {.about = {"shape", "INPUT=SHAPE", INGOT_VALUE_SIZES, MODEL_COMMANDS,
               .help = "the same by input, as in x=1x3x8..64x8..64"},
     .set = option_shape,
     .suits_cases = true},
    {.about = {"state", "INPUT=OUTPUT", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "keep an output as the next run's input; * matches"},
     .set = option_state,
     .suits_cases = true},
    {.about = {"last", "OUTPUT[=AXIS]", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "compute only its last position, along axis -2"},
     .set = option_last,
     .suits_cases = true},
    {.about = {"const", "INPUT=FILE", INGOT_VALUE_DATA, MODEL_COMMANDS,
               .help = "make an input a constant"},
     .set = option_const,
     .set_data = option_const_data},
    {.about = {"seed", "N", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               HELP_WITH_DEFAULT("for the model's random operators; the default is ", "0", "")},
     NUMBER_IN(seed, 0, INT_MAX)},
    {.about = {"entry", "NAME", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "take only this signature of a TFLite model"},
     TEXT_IN(entry),
     .wanted = "a signature's name",
     .suits_cases = true},
    {.about = {"params", "FILE", INGOT_VALUE_FILE, MODEL_COMMANDS,
               .help = "a Relay model's weights, as TVM saves them"},
     TEXT_IN(params)},
    {.about = {"op", "TYPE=FILE.py", INGOT_VALUE_FILE, MODEL_COMMANDS,
               .help = "define an operator with a loop script"},
     .set = option_op},
    {.about = {"io", "int8", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               .help = "drop a quantised model's float inputs and outputs",
               .choices = CHOICES("int8")},
     .set = option_io,
     .suits_cases = true},

    {.about = {"ram", "SIZE", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "use the fastest plan that fits, as in 64K", .heading = "Memory options"},
     .set = option_ram},
    {.about = {"flash", "SIZE", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "fail if constants and code need more"},
     .set = option_flash},
    {.about = {"no-memory-reuse", NULL, INGOT_VALUE_NONE, MODEL_COMMANDS,
               .help = "give every tensor memory of its own"},
     TURNS_OFF(compile.reuse_memory)},

    {.about = {"threads", "N", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               HELP_WITH_DEFAULT("run on N threads, with OpenMP; the default is ", "1", ""),
               .heading = "Code options"},
     NUMBER_IN(compile.threads, 1, MAX_THREADS)},
    {.about = {"precision", "TYPE", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               .help = "multiply in as little as tf32 or bf16; on a GPU, f16 too",
               .choices = precisions},
     .set = option_precision},
    {.about = {"weights", "FORM", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               .help = "arrays, file, or auto: a file if they are large", .default_value = "auto",
               .choices = weights_forms},
     .set = option_weights},
    {.about = {"self-test", NULL, INGOT_VALUE_NONE, "compile",
               .help = "add NAME_self_test, with an answer found here"},
     TURNS_ON(self_test)},
    {.about = {"package", "SYSTEM", INGOT_VALUE_CHOICE, "compile",
               .help = "lay the code out for cmake, arduino or zephyr", .choices = package_names},
     .set = option_package},
    {.about = {"depfile", "FILE", INGOT_VALUE_FILE, "compile",
               .help = "list the files that were read, as a rule for Make"},
     TEXT_IN(depfile),
     .wanted = "a file"},
    {.about = {"no-winograd", NULL, INGOT_VALUE_NONE, MODEL_COMMANDS,
               .help = "use only direct convolution"},
     TURNS_OFF(compile.winograd)},

    {.about = {"compress", "FORM", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               .help = "store weights as f16, bf16, int8 or int4",
               .choices = compression_form_names, .heading = "Compression options"},
     .set = option_compress,
     .suits_cases = true},
    {.about = {"calibrate", "[NAME=]FILE", INGOT_VALUE_DATA, MODEL_COMMANDS,
               .help = "round them to suit these samples; report the loss"},
     .set = option_calibrate,
     .set_data = option_calibrate_data},
    {.about = {"activations", "TYPE", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               .help = "float32, or int8: up to twice as fast, less exact",
               .choices = activations_names},
     .set = option_activations,
     .suits_cases = true},

    {.about = {"quantize", "[NAME=]FILE", INGOT_VALUE_DATA, MODEL_COMMANDS,
               .help = "make it int8, calibrated on these samples",
               .heading = "Quantisation options"},
     .set = option_quantize,
     .set_data = option_quantize_data},
    {.about = {"ranges", "METHOD", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               HELP_WITH_DEFAULT("calibrate by ", "min-max", " (the default), or robust"),
               .choices = quantizing_range_names},
     .set = option_ranges},
    {.about = {"keep-float", "NAME", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "do not quantise this layer or operator"},
     .set = option_keep_float},
    {.about = {"no-bias-correction", NULL, INGOT_VALUE_NONE, MODEL_COMMANDS,
               .help = "leave the shift from rounded weights"},
     TURNS_ON(quantizing.options.without_bias_correction)},

    {.about = {"train", "SCHEME", INGOT_VALUE_FILE, MODEL_COMMANDS,
               .help = "what to train: last, bias, all, auto, or a file",
               .heading = "Training options"},
     .set = option_train},
    {.about = {"loss", "LOSS", INGOT_VALUE_CHOICE, MODEL_COMMANDS,
               HELP_WITH_DEFAULT("", "cross-entropy", " (the default) or squared-error"),
               .choices = training_loss_names},
     .set = option_loss},
    {.about = {"epochs", "N", INGOT_VALUE_TEXT, "train",
               HELP_WITH_DEFAULT("passes over the data; the default is ", "5", "")},
     NUMBER_IN(descent.epochs, 1, MAX_EPOCHS)},
    {.about = {"rate", "RATE", INGOT_VALUE_TEXT, "train",
               HELP_WITH_DEFAULT("the first step's learning rate; the default is ", "0.01", "")},
     .set = option_rate},
    {.about = {"checkpoint", "FILE", INGOT_VALUE_DATA, MODEL_COMMANDS,
               .help = "start from these trained weights"},
     .set = option_checkpoint,
     .set_data = option_checkpoint_data},

    {.about = {"lanes", "N|RxC", INGOT_VALUE_SIZES, MODEL_COMMANDS,
               .help = "the width of generated hardware", .heading = "Hardware options"},
     .set = option_lanes},
    {.about = {"fixed-point", "QI.F", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "what floats become in Calyx; default Q16.16"},
     .set = option_fixed_point},
    {.about = {"max-cycles", "N", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "end a simulated run that takes longer"},
     .set = option_max_cycles},
    {.about = {"waveform", "FILE.vcd", INGOT_VALUE_FILE, "run profile",
               .help = "record the signals of --target rtl"},
     TEXT_IN(device.waveform),
     .wanted = "a file, as run.vcd"},
    {.about = {"offload", "LIB.so|adder", INGOT_VALUE_LIBRARY, MODEL_COMMANDS,
               .help = "give operators to a Verilator device", .choices = CHOICES("adder")},
     TEXT_IN(device.offload),
     .wanted = "a shared library, or `adder`"},
    {.about = {"reset-cycles", "N", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "how long that device is reset; default 1"},
     .set = option_reset_cycles},
    {.about = {"cycle-counter", "ID", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "its register that counts cycles; default 0"},
     .set = option_cycle_counter},
    {.about = {"no-cycle-counter", NULL, INGOT_VALUE_NONE, MODEL_COMMANDS,
               .help = "it has no such register"},
     TURNS_ON(device.counts_nothing)},
    {.about = {"device-timeout", "SECS", INGOT_VALUE_TEXT, MODEL_COMMANDS,
               .help = "how long one call of it may take"},
     NUMBER_IN(device.seconds, 1, INT_MAX)},

    {.about = {"no-force", NULL, INGOT_VALUE_NONE, "", .help = "undo `force`",
               .heading = "Library options"},
     TURNS_OFF(force)},
    {.about = {"keep-model", NULL, INGOT_VALUE_NONE, "",
               .help = "read each of the model's files once, and keep a copy"},
     .set = option_keep_model},
    {.about = {0}},
};

const IngotOption *ingot_option(int index)
{
    return index >= 0 && index < COUNT(option_table) - 1 ? &option_table[index].about : NULL;
}
