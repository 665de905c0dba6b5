/* The table of operators. Each family's file ends with its own rows. */
#ifndef INGOT_IMPORT_TFLITE_BUILTINS_H
#define INGOT_IMPORT_TFLITE_BUILTINS_H

#include "graph/node.h"
#include "import/tflite/model.h"

typedef struct Step Step;

/* A table of options: its tag in the schema, and how many of its fields are understood. */
#define OPTIONS(tag, fields) ((tag)*MAX_OPTION_FIELDS + (fields))

enum { NO_OPTIONS = 0, MAX_OPTION_FIELDS = 256 };

/* These lead to other subgraphs. The rest are in their families' files. */
enum {
    OPTIONS_IF = OPTIONS(92, 2),
    OPTIONS_WHILE = OPTIONS(93, 2),
    OPTIONS_CALL_ONCE = OPTIONS(103, 1),
    OPTIONS_COMPOSITE = OPTIONS(SECOND_OPTIONS + 21, 5),
    OPTIONS_CASE = OPTIONS(SECOND_OPTIONS + 23, 1),
};

/* Returns the first output, or NULL if it has bound its outputs itself. */
typedef Node *Converter(Step *step);

typedef struct {
    const char *name; /* NULL ends a family's rows */
    Converter *convert;
    int variant; /* tells apart the operators that share a converter */
    int options;
    const char *notes;  /* for docs/operators.md */
    bool any_size;      /* it is written for inputs whose sizes vary too */
    bool is_custom;     /* the schema does not list it, and a file gives its name */
    bool takes_complex; /* see complex.h */
} Builtin;

extern const Builtin tflite_activations[], tflite_arithmetic[], tflite_blocks[], tflite_branches[],
    tflite_conversions[], tflite_gathers[], tflite_joins[], tflite_loops[], tflite_lstms[],
    tflite_math[], tflite_normalizations[], tflite_products[], tflite_randoms[],
    tflite_reductions[], tflite_resizes[], tflite_segments[], tflite_selections[], tflite_shapes[],
    tflite_slices[], tflite_svdfs[], tflite_variables[];
extern const Builtin tflite_matrices[], tflite_mediapipe_landmarks[], tflite_mediapipe_layers[],
    tflite_recurrents[], tflite_stablehlo_arithmetic[], tflite_stablehlo_indexing[],
    tflite_stablehlo_randoms[], tflite_stablehlo_windows[], tflite_complex[], tflite_flex_twins[],
    tflite_fouriers[];
extern const Builtin tflite_detections[], tflite_signal_banks[], tflite_signal_spectra[],
    tflite_signal_streams[];

enum { BUILTIN_CUSTOM = 32 };

/* The schema's name for an operator, or a custom operator's own. */
const char *builtin_name(Context *cx, const ModelOperator *source);
/* The schema's code for one of its names. */
int builtin_code(const char *name);
/* NULL if the operator is not supported. */
const Builtin *builtin_find(const ModelOperator *source);

#endif
