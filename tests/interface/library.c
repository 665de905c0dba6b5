/* ingot.h as programs know it. This compiles only while the header agrees. */
#include "ingot.h"

#define FIELD(T, name, FieldType, words)                                      \
    _Static_assert(_Generic(((T *)0)->name, FieldType                         \
                            : offsetof(T, name) == (words) * sizeof(void *)), \
                   #name)

_Static_assert(INGOT_OK == 0 && INGOT_FAILED == 1 && INGOT_BAD_USAGE == 2 && INGOT_BAD_INPUT == 3 &&
                   INGOT_OVER_BUDGET == 4,
               "statuses");

/* Callers make tensors, so those cannot grow. */
_Static_assert(sizeof(IngotTensor) == 4 * sizeof(void *), "IngotTensor");
FIELD(IngotTensor, dtype, const char *, 0);
FIELD(IngotTensor, rank, int, 1);
FIELD(IngotTensor, shape, const int64_t *, 2);
FIELD(IngotTensor, data, const void *, 3);

FIELD(IngotProgress, task, const char *, 0);
FIELD(IngotProgress, done, int64_t, 1);
FIELD(IngotProgress, total, int64_t, 2);
FIELD(IngotProgress, detail, const char *, 3);

FIELD(IngotLoaded, run, int (*)(void *, void *, void *const *), 0);
FIELD(IngotLoaded, reset, void (*)(void *), 1);
FIELD(IngotLoaded, arena_bytes, size_t, 2);
FIELD(IngotLoaded, state_bytes, size_t, 3);
FIELD(IngotLoaded, alignment, size_t, 4);
FIELD(IngotLoaded, failure, const char *(*)(const void *), 5);
FIELD(IngotLoaded, outgrown, const char *(*)(const void *, int64_t *), 6);
FIELD(IngotLoaded, state_save, size_t (*)(const void *, void *), 7);
FIELD(IngotLoaded, state_restore, int (*)(void *, const void *, size_t), 8);
FIELD(IngotLoaded, state_length, int32_t (*)(const void *), 9);
FIELD(IngotLoaded, truncate, int (*)(void *, int32_t), 10);

_Static_assert(INGOT_VALUE_NONE == 0 && INGOT_VALUE_TEXT == 1 && INGOT_VALUE_CHOICE == 2 &&
                   INGOT_VALUE_TARGET == 3 && INGOT_VALUE_SIZES == 4 && INGOT_VALUE_FILE == 5 &&
                   INGOT_VALUE_FOLDER == 6 && INGOT_VALUE_DATA == 7 && INGOT_VALUE_LIBRARY == 8,
               "kinds of value");

FIELD(IngotOption, name, const char *, 0);
FIELD(IngotOption, placeholder, const char *, 1);
FIELD(IngotOption, kind, IngotValueKind, 2);
FIELD(IngotOption, commands, const char *, 3);
FIELD(IngotOption, help, const char *, 4);
FIELD(IngotOption, heading, const char *, 5);
FIELD(IngotOption, default_value, const char *, 6);
FIELD(IngotOption, choices, const char *const *, 7);
FIELD(IngotOption, letter, char, 8);
_Static_assert(offsetof(IngotOption, is_command_line_only) == 8 * sizeof(void *) + 1,
               "IngotOption");

typedef int IngotProgressFunction(void *, const IngotProgress *);

const char *ingot_version(void);
Ingot *ingot_new(void);
Ingot *ingot_branch(const Ingot *);
void ingot_free(Ingot *);
const char *ingot_error(const Ingot *);
IngotStatus ingot_set_model_file(Ingot *, const char *);
IngotStatus ingot_set_model_bytes(Ingot *, const void *, size_t, const char *);
IngotStatus ingot_set_option(Ingot *, const char *, const char *);
IngotStatus ingot_set_option_data(Ingot *, const char *, const char *, const IngotTensor *);
IngotStatus ingot_add_input(Ingot *, const char *, const IngotTensor *);
void ingot_clear_inputs(Ingot *);
IngotStatus ingot_set_destination(Ingot *, const char *, const char *);
void ingot_set_progress(Ingot *, IngotProgressFunction *, void *);
IngotStatus ingot_compile(Ingot *);
IngotStatus ingot_dump(Ingot *, const char *, const char *, const char **);
IngotStatus ingot_survey(Ingot *, const char **);
IngotStatus ingot_run(Ingot *);
IngotStatus ingot_profile(Ingot *);
IngotStatus ingot_eval(Ingot *, const IngotTensor *);
IngotStatus ingot_synthesize(Ingot *);
IngotStatus ingot_train(Ingot *, const IngotTensor *);
IngotStatus ingot_verify(Ingot *, const char *);
const char *ingot_report(const Ingot *);
IngotStatus ingot_report_html(Ingot *, const char **);
IngotStatus ingot_write_report_html(Ingot *, const char *);
int ingot_file_count(const Ingot *);
const char *ingot_file_name(const Ingot *, int);
IngotStatus ingot_file_contents(Ingot *, int, const void **, size_t *);
IngotStatus ingot_write_files(Ingot *, const char *);
int ingot_output_count(const Ingot *);
const IngotTensor *ingot_output(const Ingot *, int);
IngotStatus ingot_compare(Ingot *, int, const IngotTensor *, double, double);
IngotStatus ingot_load(Ingot *, const IngotLoaded **);
IngotStatus ingot_load_entry(Ingot *, const char *, const IngotLoaded **);
IngotStatus ingot_targets(Ingot *, const char **);
IngotStatus ingot_operators(Ingot *, const char **);
const IngotOption *ingot_option(int);
const char *ingot_suggest(const char *, const char *const *);
