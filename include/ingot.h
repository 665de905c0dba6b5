/* Ingot compiles neural networks ahead of time. docs/library.md is the guide.
 *
 * A handle holds a model, options and inputs. An action, such as compile, run or verify,
 * works from them and replaces the handle's results. Pointers that a handle returns stay
 * valid until its next action or ingot_free. No function exits or prints. Any number of threads
 * may each use a handle of their own. */
#ifndef INGOT_H
#define INGOT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Ingot Ingot;

/* The values are also the command line's exit statuses. */
typedef enum {
    INGOT_OK = 0,
    INGOT_FAILED = 1,    /* wrong results, or a tool or a write failed */
    INGOT_BAD_USAGE = 2, /* a bad option, or calls in the wrong order */
    INGOT_BAD_INPUT = 3, /* a missing, damaged or unsupported model or tensor */
    INGOT_OVER_BUDGET = 4
} IngotStatus;

typedef struct {
    const char *dtype; /* as NumPy spells it: "float32", "int8", "bool"; also "bfloat16" */
    int rank;
    const int64_t *shape;
    const void *data; /* row-major, without gaps */
} IngotTensor;

const char *ingot_version(void);

/* NULL when there is no memory. */
Ingot *ingot_new(void);
/* A new handle that starts with the model, options and inputs of `original`, without reading or
 * copying them again. Until it is freed, `original` must stay as it is: only its results may be
 * used. */
Ingot *ingot_branch(const Ingot *original);
void ingot_free(Ingot *ingot);
/* What went wrong in the last call that returned a status, or "". It lasts until the next one. */
const char *ingot_error(const Ingot *ingot);

/* Setting up. These copy their arguments. */

/* Each action reads the file anew, unless the option "keep-model" is set. The handle then copies
 * each of the model's files when it first reads it, and uses that copy from then on. */
IngotStatus ingot_set_model_file(Ingot *ingot, const char *path);
/* `file_name` appears in messages and gives the default name. There can be no external data. */
IngotStatus ingot_set_model_bytes(Ingot *ingot, const void *bytes, size_t size,
                                  const char *file_name);
/* A long option of the command line without its dashes, as ("target", "c") or ("dim", "batch=1").
 * A switch such as "no-winograd" takes NULL. */
IngotStatus ingot_set_option(Ingot *ingot, const char *name, const char *value);
/* The same for an option that names a file, with the contents in its place: "const", "quantize" and
 * "calibrate" take a tensor and the input's name, which the last two may leave NULL. "checkpoint"
 * takes its bytes as a tensor of uint8, and no name. */
IngotStatus ingot_set_option_data(Ingot *ingot, const char *option, const char *name,
                                  const IngotTensor *data);
/* With a NULL name, the next input in the model's order. The option "input" does this for files. */
IngotStatus ingot_add_input(Ingot *ingot, const char *name, const IngotTensor *tensor);
void ingot_clear_inputs(Ingot *ingot);
/* Says where the results are going to be written, so that an action refuses before its long work
 * if they cannot be. It writes nothing. `page` is for ingot_write_report_html; either may be NULL.
 */
IngotStatus ingot_set_destination(Ingot *ingot, const char *folder, const char *page);

/* How far one task of a long action has come. The task ends with a call where done == total. */
typedef struct {
    const char *task; /* "calibrating", "evaluating", ... */
    int64_t done, total;
    const char *detail; /* a few words for people, or "" */
} IngotProgress;

/* It runs on the action's thread, and must not use the handle. A result other than 0 stops the
 * action, with INGOT_FAILED. */
typedef int IngotProgressFunction(void *user, const IngotProgress *progress);

/* NULL ends the calls. */
void ingot_set_progress(Ingot *ingot, IngotProgressFunction *function, void *user);

/* Actions. */

/* The files are then the generated code and NAME.json. */
IngotStatus ingot_compile(Ingot *ingot);
/* The graph as "graph" or "dot" text, after the named pass or, for NULL, after all of them. */
IngotStatus ingot_dump(Ingot *ingot, const char *form, const char *after_pass, const char **text);
/* The inputs as the model declares them, in JSON, with the sizes that the options leave open. It
 * compiles nothing, so it needs no bounds. */
IngotStatus ingot_survey(Ingot *ingot, const char **json);
/* Compiles, builds and runs once. The files are then output_0.npy and so on. The option "then"
 * starts the inputs of a further run, which has the state that the one before left. Outputs and
 * files then come run by run, and the files are run_0/output_0.npy and so on. */
IngotStatus ingot_run(Ingot *ingot);
/* Adds the time of each layer to the report. Without inputs it runs on made-up data. */
IngotStatus ingot_profile(Ingot *ingot);
/* Each input holds many samples along its first axis, and so then do the outputs and files. Adds
 * the accuracy to the report. NULL labels stand for the file in the option "labels". */
IngotStatus ingot_eval(Ingot *ingot, const IngotTensor *labels);
/* For the target "rtl": profiles the model, and adds to the report what Yosys makes of its
 * accelerator. */
IngotStatus ingot_synthesize(Ingot *ingot);
/* Takes samples and labels as ingot_eval does, and trains on them. The one file is then
 * NAME.checkpoint, and the report has each epoch's loss. */
IngotStatus ingot_train(Ingot *ingot, const IngotTensor *labels);
/* Runs the case in a folder, in place of the handle's model and inputs, and compares its answers.
 * INGOT_FAILED if they differ; the message names the first wrong layer, if it has answers for
 * those. */
IngotStatus ingot_verify(Ingot *ingot, const char *case_folder);

/* Results. */

/* One JSON object, or NULL if the last action made none. */
const char *ingot_report(const Ingot *ingot);
/* The same report as one HTML page that needs no other file, with the graph and the memory plan. */
IngotStatus ingot_report_html(Ingot *ingot, const char **html);
/* Writes that page as ingot_write_files would. */
IngotStatus ingot_write_report_html(Ingot *ingot, const char *path);

int ingot_file_count(const Ingot *ingot);
/* NULL past the last file. */
const char *ingot_file_name(const Ingot *ingot, int index);
/* A copy, which the handle keeps in place of anything that it shared with the model's files. */
IngotStatus ingot_file_contents(Ingot *ingot, int index, const void **bytes, size_t *size);
/* Writes all the files, or none, and makes the folder if need be. After a run with the option
 * "dump-tensors" it writes that folder too. It removes what is left of the set that they replace.
 * INGOT_BAD_USAGE if it would replace a file that the action read or, without the option "force",
 * one that is not Ingot's own unchanged work. */
IngotStatus ingot_write_files(Ingot *ingot, const char *folder);

int ingot_output_count(const Ingot *ingot);
/* NULL past the last output. */
const IngotTensor *ingot_output(const Ingot *ingot, int index);
/* INGOT_FAILED unless the output has the type and shape of `expected`, and every value is within
 * absolute + relative * |expected|. Only `absolute` applies to integers. */
IngotStatus ingot_compare(Ingot *ingot, int index, const IngotTensor *expected, double absolute,
                          double relative);

/* Compiled code in this process. Any number of threads may call it, each with an arena and a
 * state of its own. */
typedef struct {
    /* As NAME_run, with the inputs and then the outputs in `tensors`. If the report has
     * `variable_shapes`, NAME_shapes follows them. Without state it ignores `state`. Returns 0, or
     * a status for data that the model rejects. */
    int (*run)(void *arena, void *state, void *const *tensors);
    void (*reset)(void *state);
    size_t arena_bytes, state_bytes;
    size_t alignment; /* of both */
    /* As NAME_failure: after a run in this arena, the layer that failed and why, or "". */
    const char *(*failure)(const void *arena);
    /* After this thread's run in this arena: if the data put one of the report's `sizes` outside
     * its range, its name, with the value in `needed`. Otherwise NULL. */
    const char *(*outgrown)(const void *arena, int64_t *needed);
    /* As NAME_state_save, NAME_state_restore, NAME_state_length and NAME_truncate. Each is NULL if
     * the code has no such function. */
    size_t (*state_save)(const void *state, void *saved);
    int (*state_restore)(void *state, const void *saved, size_t bytes);
    int32_t (*state_length)(const void *state);
    int (*truncate)(void *state, int32_t length);
} IngotLoaded;

/* After ingot_compile: builds that code with $CC and loads it. It is no action, so the results
 * stay. INGOT_BAD_USAGE if the code is not for this processor alone. */
IngotStatus ingot_load(Ingot *ingot, const IngotLoaded **loaded);
/* The same for one of the report's `entries`, by its `name`; NULL is NAME_run. All entries can use
 * one arena and one state. */
IngotStatus ingot_load_entry(Ingot *ingot, const char *name, const IngotLoaded **loaded);

/* About Ingot itself. */

/* A JSON object that lists the targets, and what each lacks to run on this machine. */
IngotStatus ingot_targets(Ingot *ingot, const char **json);
/* The operators of each model format, as Markdown. */
IngotStatus ingot_operators(Ingot *ingot, const char **markdown);

/* What an option's value is. Later versions may add kinds. */
typedef enum {
    INGOT_VALUE_NONE = 0,   /* the option is a switch */
    INGOT_VALUE_TEXT = 1,   /* such as a name or a number */
    INGOT_VALUE_CHOICE = 2, /* one of its `choices` */
    INGOT_VALUE_TARGET = 3, /* a name that ingot_targets lists */
    INGOT_VALUE_SIZES = 4,  /* it ends with numbers that "x" joins, as 8x8 */
    INGOT_VALUE_FILE = 5,   /* it can name a file */
    INGOT_VALUE_FOLDER = 6,
    INGOT_VALUE_DATA = 7,   /* a file, or its contents through ingot_set_option_data */
    INGOT_VALUE_LIBRARY = 8 /* a shared library, which each run loads, or one of its `choices` */
} IngotValueKind;

/* Later versions may add fields at the end. */
typedef struct {
    const char *name;        /* without dashes */
    const char *placeholder; /* for its value in help, as "FILE"; NULL for a switch */
    IngotValueKind kind;
    const char *commands; /* that take it, with spaces between; "" if only the library has it */
    const char *help;
    const char *heading;        /* in help, over this option and the next ones; or NULL */
    const char *default_value;  /* NULL if it has none, or if the model or the target decides */
    const char *const *choices; /* NULL, or words that end with NULL */
    char letter;                /* of its short form, or 0 */
    char is_command_line_only;  /* then ingot_set_option does not know it */
} IngotOption;

/* Each option in the order of help, and NULL past the last. It lasts as long as the program. */
const IngotOption *ingot_option(int index);
/* The choice that `word` may be a mistyping of, or NULL. `choices` ends with NULL. */
const char *ingot_suggest(const char *word, const char *const *choices);

#ifdef __cplusplus
}
#endif

#endif
