/* The table of operators. Each family's file ends with its own rows. */
#ifndef INGOT_IMPORT_TFLITE_BUILTINS_H
#define INGOT_IMPORT_TFLITE_BUILTINS_H

#include "graph/node.h"
#include "import/tflite/model.h"

typedef struct Step Step;

/* Tags of the tables of options that have fields. */
typedef enum {
    NO_OPTIONS = 0,
    OPTIONS_CONV_2D = 1,
    OPTIONS_DEPTHWISE = 2,
    OPTIONS_POOL = 5,
    OPTIONS_SVDF = 6,
    OPTIONS_FULLY_CONNECTED = 8,
    OPTIONS_SOFTMAX = 9,
    OPTIONS_CONCATENATION = 10,
    OPTIONS_ADD = 11,
    OPTIONS_L2_NORM = 12,
    OPTIONS_BILINEAR = 15,
    OPTIONS_RESHAPE = 17,
    OPTIONS_SPACE_TO_DEPTH = 19,
    OPTIONS_MUL = 21,
    OPTIONS_GATHER = 23,
    OPTIONS_REDUCER = 27,
    OPTIONS_SUB = 28,
    OPTIONS_DIV = 29,
    OPTIONS_SQUEEZE = 30,
    OPTIONS_STRIDED_SLICE = 32,
    OPTIONS_SPLIT = 35,
    OPTIONS_CAST = 37,
    OPTIONS_ARG_MAX = 40,
    OPTIONS_TRANSPOSE_CONV = 49,
    OPTIONS_SHAPE = 55,
    OPTIONS_ARG_MIN = 57,
    OPTIONS_PACK = 59,
    OPTIONS_ONE_HOT = 61,
    OPTIONS_UNPACK = 64,
    OPTIONS_SEQUENCE_LSTM = 71,
    OPTIONS_NEAREST = 74,
    OPTIONS_LEAKY_RELU = 75,
    OPTIONS_MIRROR_PAD = 77,
    OPTIONS_SPLIT_V = 79,
    OPTIONS_REVERSE_SEQUENCE = 87,
    OPTIONS_IF = 92,
    OPTIONS_WHILE = 93,
    OPTIONS_DEPTH_TO_SPACE = 94,
    OPTIONS_BATCH_MATMUL = 101,
    OPTIONS_CUMSUM = 102,
    OPTIONS_CALL_ONCE = 103,
    OPTIONS_CONV_3D = 106,
    OPTIONS_VAR_HANDLE = 111,
    OPTIONS_GELU = 116,
    OPTIONS_COMPOSITE = SECOND_OPTIONS + 21,
} OptionsTag;

typedef struct {
    const char *name; /* NULL ends a family's rows */
    /* Returns the first output, or NULL if it has bound its outputs itself. */
    Node *(*convert)(Step *step);
    int variant; /* tells apart the operators that share a converter */
    OptionsTag options;
    const char *notes; /* for docs/operators.md */
} Builtin;

extern const Builtin tflite_activations[], tflite_arithmetic[], tflite_blocks[], tflite_branches[],
    tflite_conversions[], tflite_gathers[], tflite_joins[], tflite_loops[], tflite_lstms[],
    tflite_math[], tflite_normalizations[], tflite_products[], tflite_reductions[],
    tflite_resizes[], tflite_shapes[], tflite_slices[], tflite_svdfs[], tflite_variables[];

enum { BUILTIN_CUSTOM = 32 };

/* The schema's name for an operator, or a custom operator's own. */
const char *builtin_name(Context *cx, const ModelOperator *source);
/* NULL if the operator is not supported. */
const Builtin *builtin_find(const ModelOperator *source);
/* How many fields of a table of options are understood. */
int builtin_option_count(int tag);

#endif
