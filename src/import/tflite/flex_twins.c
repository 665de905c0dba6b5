/* Full TensorFlow operators that mean the same as a builtin. With SELECT_TF_OPS, the converter
 * writes these where TensorFlow Lite's kernel lacks an element type, as most do complex numbers. */
#include <stddef.h>
#include <string.h>
#include <tensorflow.pb-c.h>

#include "base/integer.h"
#include "import/protobuf.h"
#include "import/tflite/complex.h"
#include "import/tflite/flexbuffer.h"

/* The options are a list of the operator's name and its NodeDef. */
static const Tensorflow__Node *definition_of(const Step *step)
{
    Context *cx = step->g->cx;
    FlatVector bytes = step->source->custom_options;
    FlatFile file = {cx, {bytes.data, (size_t)bytes.count}};
    const Tensorflow__Node *node = NULL;
    Flex list;
    if (flex_root(&file, FLEX_VECTOR, &list) && flex_count(list) == 2)
        node = protobuf_decode(cx, &tensorflow__node__descriptor, flex_bytes(flex_item(list, 1)));
    if (!node)
        graph_fail(step->g, "its attributes are missing or damaged");
    return node;
}

/* Those that are read here are 0 or false by default. */
static int64_t attribute(const Tensorflow__Node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attributes; i++) {
        const Tensorflow__Setting *setting = node->attributes[i]->setting;
        if (setting && strcmp(node->attributes[i]->name, name) == 0)
            return setting->has_flag ? setting->flag : setting->integer;
    }
    return 0;
}

enum { MAX_FIELDS = 5 };
enum { PLAIN, JOINS, GATHERS, STACKS, REDUCES, SLICES };

/* For each variant, the attribute that gives each field of the builtin's options. For a
 * concatenation or a gather, the first is the axis, which TensorFlow takes as a last input. */
static const char *const attributes[][MAX_FIELDS] = {
    [GATHERS] = {NULL, "batch_dims"},
    [STACKS] = {NULL, "axis"},
    [REDUCES] = {"keep_dims"},
    [SLICES] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"},
};

/* A FlatBuffers table of int32 fields, after the list of their places. */
typedef struct {
    uint16_t list_bytes, table_bytes, places[MAX_FIELDS];
    int32_t list_distance, fields[MAX_FIELDS];
} Table32;

static FlatTable options_table(Context *cx, const int64_t *fields)
{
    enum { START = offsetof(Table32, list_distance) };
    Table32 *table = NEW(cx, Table32);
    table->list_bytes = offsetof(Table32, places) + sizeof table->places;
    table->table_bytes = sizeof *table - START;
    table->list_distance = START;
    for (int i = 0; i < MAX_FIELDS; i++) {
        table->places[i] = (uint16_t)(sizeof(int32_t) * (size_t)(i + 1));
        table->fields[i] = (int32_t)clamped(fields[i], INT32_MIN, INT32_MAX);
    }
    FlatFile file = {cx, {(const uint8_t *)table, sizeof *table}};
    return (FlatTable){duplicate(cx, &file, sizeof file), START};
}

/* A row's note names its builtin. */
#define NOTE "as "

static Node *convert_twin(Step *step)
{
    int variant = step->builtin->variant, count = step->source->inputs.count;
    int64_t fields[MAX_FIELDS] = {0};
    if (count && (variant == JOINS || variant == GATHERS))
        fields[0] = step_integer(step, --count, "the axis");
    for (int i = 0; i < MAX_FIELDS; i++)
        if (attributes[variant][i])
            fields[i] = attribute(definition_of(step), attributes[variant][i]);
    ModelOperator twin = {.code = builtin_code(step->builtin->notes + strlen(NOTE)),
                          .options = options_table(step->g->cx, fields)};
    step_apply_twin(step, twin, count);
    return NULL;
}

#define TWIN(name, variant, builtin)                                   \
    {                                                                  \
        "Flex" name, convert_twin, variant, NO_OPTIONS, NOTE builtin,  \
            .any_size = true, .is_custom = true, .takes_complex = true \
    }

const Builtin tflite_flex_twins[] = {
    TWIN("AddN", PLAIN, "ADD_N"),
    TWIN("AddV2", PLAIN, "ADD"),
    TWIN("ConcatV2", JOINS, "CONCATENATION"),
    TWIN("Exp", PLAIN, "EXP"),
    TWIN("Fill", PLAIN, "FILL"),
    TWIN("GatherV2", GATHERS, "GATHER"),
    TWIN("Mean", REDUCES, "MEAN"),
    TWIN("Mul", PLAIN, "MUL"),
    TWIN("Neg", PLAIN, "NEG"),
    TWIN("Pack", STACKS, "PACK"),
    TWIN("Pad", PLAIN, "PAD"),
    TWIN("PadV2", PLAIN, "PADV2"),
    TWIN("RealDiv", PLAIN, "DIV"),
    TWIN("ReverseV2", PLAIN, "REVERSE_V2"),
    TWIN("SelectV2", PLAIN, "SELECT_V2"),
    TWIN("Slice", PLAIN, "SLICE"),
    TWIN("Split", PLAIN, "SPLIT"),
    TWIN("SplitV", PLAIN, "SPLIT_V"),
    TWIN("StridedSlice", SLICES, "STRIDED_SLICE"),
    TWIN("Sub", PLAIN, "SUB"),
    TWIN("Sum", REDUCES, "SUM"),
    TWIN("Tile", PLAIN, "TILE"),
    TWIN("Transpose", PLAIN, "TRANSPOSE"),
    TWIN("Unpack", STACKS, "UNPACK"),
    TWIN("ZerosLike", PLAIN, "ZEROS_LIKE"),
    {0},
};
