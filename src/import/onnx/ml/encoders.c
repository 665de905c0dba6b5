/* Operators that look each element up in a list of keys. */
#include <math.h>
#include <stdlib.h>

#include "import/onnx/ml/scores.h"
#include "op/gather.h"
#include "op/indexing.h"

/* Integer keys with no more gaps than this between them, on average, get a table of their range. */
enum { MOST_GAPS_PER_KEY = 3 };

/* One side of a mapping: a constant list of numbers, or else strings. */
typedef struct {
    Node *numbers;
    Strings strings;
} Side;

static int side_count(Side side)
{
    return side.numbers ? (int)type_count(side.numbers->type) : side.strings.count;
}

static Side integer_side(Call *call, const char *name)
{
    Integers list = attribute_integers(call, name);
    return (Side){.numbers = build_array(call->g, TYPE(DTYPE_INT64, list.count), list.items)};
}

static Node *build_positions(Graph *g, const int32_t *positions, int64_t count, Node *indices)
{
    return build_take(g, build_array(g, TYPE(DTYPE_INT32, count), positions), indices, 0);
}

typedef struct {
    Value value;
    int position;
    bool is_real;
} Key;

static int compare_values(const Key *a, const Key *b)
{
    if (a->is_real)
        return (a->value.real > b->value.real) - (a->value.real < b->value.real);
    return (a->value.integer > b->value.integer) - (a->value.integer < b->value.integer);
}

static int compare_keys(const void *a, const void *b)
{
    int order = compare_values(a, b);
    return order ? order : ((const Key *)a)->position - ((const Key *)b)->position;
}

/* Keys in order, each once. A position that no key has stands for any other value. */
typedef struct {
    LIST(Key) sorted;
    int unknown, of_nan;
} Keys;

static Keys sorted_keys(Context *cx, const Tensor *given, bool last_counts)
{
    int count = (int)type_count(given->type), numbers = 0;
    Keys keys = {.unknown = count, .of_nan = count};
    Key *all = NEW_ARRAY(cx, Key, count);
    for (int i = 0; i < count; i++) {
        Key key = {tensor_value(given, i), i, dtype_is_float(given->type.dtype)};
        if (!key.is_real || !isnan(key.value.real))
            all[numbers++] = key;
        else if (last_counts || keys.of_nan == count)
            keys.of_nan = i;
    }
    qsort(all, (size_t)numbers, sizeof *all, compare_keys);
    for (int i = 0; i < numbers; i++) {
        int rival = last_counts ? i + 1 : i - 1;
        if (rival < 0 || rival == numbers || compare_values(&all[i], &all[rival]) != 0)
            list_push(cx, &keys.sorted, all[i]);
    }
    return keys;
}

static Node *build_look_up(Graph *g, Node *x, const Keys *keys, int64_t low, int span)
{
    int32_t *positions = NEW_ARRAY(g->cx, int32_t, span + 1);
    for (int i = 0; i <= span; i++)
        positions[i] = keys->unknown;
    for (int i = 0; i < keys->sorted.count; i++)
        positions[keys->sorted.items[i].value.integer - low] = keys->sorted.items[i].position;
    /* What lies below the range wraps round to beyond it. */
    Node *offset =
        build_subtract(g, build_cast(g, x, DTYPE_INT64), build_integer(g, DTYPE_INT64, low));
    offset = build_with(g, SCALAR_MINIMUM, build_cast(g, offset, DTYPE_UINT64), span);
    return build_positions(g, positions, span + 1, build_cast(g, offset, DTYPE_INT32));
}

static Node *build_search(Graph *g, Node *x, const Keys *keys)
{
    int count = keys->sorted.count;
    size_t size = dtype_size(x->type.dtype);
    char *values = allocate(g->cx, (size_t)count, size);
    int32_t *positions = NEW_ARRAY(g->cx, int32_t, count);
    for (int i = 0; i < count; i++) {
        value_store(x->type.dtype, values + (size_t)i * size, keys->sorted.items[i].value);
        positions[i] = keys->sorted.items[i].position;
    }
    Node *table = build_constant(g, tensor_view(TYPE(x->type.dtype, count), values));
    Node *at = build_integer(g, DTYPE_INT32, 0);
    for (int left = count; left > 1; left -= left / 2) {
        int half = left / 2;
        Node *middle = build_with(g, SCALAR_ADD, at, half);
        Node *reaches = build_binary(g, SCALAR_LESS_EQUAL, build_take(g, table, middle, 0), x);
        at = build_select(g, reaches, middle, at);
    }
    return build_select(g, build_binary(g, SCALAR_EQUAL, build_take(g, table, at, 0), x),
                        build_positions(g, positions, count, at),
                        build_integer(g, DTYPE_INT32, keys->unknown));
}

static Node *find_numbers(Graph *g, Node *x, const Node *given, bool last_counts)
{
    if (x->type.dtype != given->type.dtype || dtype_widened(x->type.dtype) != x->type.dtype)
        graph_fail(g, "its keys are %s, but its input is %s", dtype_name(given->type.dtype),
                   type_text(g->cx, x->type));
    Keys keys = sorted_keys(g->cx, constant_of(given), last_counts);
    int count = keys.sorted.count;
    if (count && !dtype_is_float(x->type.dtype)) {
        int64_t low = keys.sorted.items[0].value.integer;
        uint64_t last = (uint64_t)keys.sorted.items[count - 1].value.integer - (uint64_t)low;
        if (last / (MOST_GAPS_PER_KEY + 1) < (uint64_t)count && last < MAX_FOLDED_WORK)
            return build_look_up(g, x, &keys, low, (int)last + 1);
    }
    Node *found = count ? build_search(g, x, &keys) : build_integer(g, DTYPE_INT32, keys.unknown);
    if (keys.of_nan == keys.unknown)
        return found;
    return build_select(g, build_binary(g, SCALAR_NOT_EQUAL, x, x),
                        build_integer(g, DTYPE_INT32, keys.of_nan), found);
}

static Node *find_strings(Graph *g, Node *x, const Classes *own, Strings keys, bool last_counts)
{
    Table known = {0};
    for (int i = 0; i < keys.count; i++)
        if (last_counts || !table_get_named(&known, keys.items[i]))
            table_put_named(g->cx, &known, keys.items[i], duplicate(g->cx, &i, sizeof i));
    int32_t *positions = NEW_ARRAY(g->cx, int32_t, own->count);
    for (int i = 0; i < own->count; i++) {
        const int *position = table_get_named(&known, own->names[i]);
        positions[i] = position ? *position : keys.count;
    }
    return build_positions(g, positions, own->count, x);
}

/* The int32 position of each element of `x` among the keys, or else their number. Of equal keys,
 * the first counts or the last. */
static Node *find_keys(Call *call, Node *x, Side keys, bool last_counts)
{
    const Classes *strings = call_strings(call, 0);
    if (!side_count(keys))
        graph_fail(call->g, "it has no keys for %s", strings ? "strings" : "numbers");
    if (!strings != !keys.strings.count)
        graph_fail(call->g, "only one of its input and its keys holds strings");
    return strings ? find_strings(call->g, x, strings, keys.strings, last_counts)
                   : find_numbers(call->g, x, keys.numbers, last_counts);
}

static Node *attribute_default(Call *call, DType dtype)
{
    Graph *g = call->g;
    Node *given = attribute_tensor(call, "default_tensor");
    double real = attribute_real(call, "default_float", -0.0);
    int64_t integer = attribute_integer(call, "default_int64", -1);
    if (given && type_count(given->type) != 1)
        graph_fail(g, "'default_tensor' is %s, but should have one element",
                   type_text(g->cx, given->type));
    if (given)
        return build_cast(g, build_reshape(g, given, type_scalar(dtype)), dtype);
    return dtype_is_float(dtype) ? build_real(g, dtype, real) : build_integer(g, dtype, integer);
}

static Node *encoded(Call *call, Side keys, Side values, bool last_counts)
{
    Graph *g = call->g;
    int count = side_count(keys);
    if (side_count(values) != count)
        graph_fail(g, "it has %d keys, but %d values", count, side_count(values));
    Node *positions = find_keys(call, call_input(call, 0), keys, last_counts);
    const char *default_string = attribute_text(call, "default_string", "_Unused");
    Node *otherwise =
        attribute_default(call, values.numbers ? values.numbers->type.dtype : DTYPE_INT64);
    if (!values.numbers) {
        Vocabulary vocabulary = {0};
        int64_t *numbers = NEW_ARRAY(g->cx, int64_t, count);
        for (int i = 0; i < count; i++)
            numbers[i] = vocabulary_add(g->cx, &vocabulary, values.strings.items[i]);
        values.numbers = build_array(g, TYPE(DTYPE_INT64, count), numbers);
        otherwise =
            build_integer(g, DTYPE_INT64, vocabulary_add(g->cx, &vocabulary, default_string));
        call_set_classes(call, 0, vocabulary_classes(&vocabulary));
    }
    return build_select(g, build_with(g, SCALAR_LESS, positions, count),
                        build_take(g, values.numbers, positions, 0), otherwise);
}

/* The input's type says which way it maps. */
static Node *encoded_either_way(Call *call, Side strings, Side integers)
{
    return call_strings(call, 0) ? encoded(call, strings, integers, true)
                                 : encoded(call, integers, strings, true);
}

static Node *category_mapper(Call *call)
{
    (void)call_ml_opset(call);
    Side strings = {.strings = attribute_texts(call, "cats_strings")};
    return encoded_either_way(call, strings, integer_side(call, "cats_int64s"));
}

/* `name` is "keys" or "values". */
static Side attribute_side(Call *call, const char *name)
{
    Graph *g = call->g;
    Node *tensor = attribute_tensor(call, format(g->cx, "%s_tensor", name));
    Reals reals = attribute_reals(call, format(g->cx, "%s_floats", name));
    Side integers = integer_side(call, format(g->cx, "%s_int64s", name));
    Strings strings = attribute_texts(call, format(g->cx, "%s_strings", name));
    if (!!tensor + !!reals.count + !!side_count(integers) + !!strings.count != 1)
        graph_fail(g, "it must list its %s in exactly one attribute", name);
    if (tensor)
        return (Side){.numbers =
                          build_reshape(g, tensor, TYPE(DTYPE_BOOL, type_count(tensor->type)))};
    if (reals.count)
        return (Side){.numbers = build_array(g, TYPE(DTYPE_FLOAT32, reals.count), reals.items)};
    return strings.count ? (Side){.strings = strings} : integers;
}

static Node *label_encoder(Call *call)
{
    int64_t opset = call_ml_opset(call);
    if (!attribute_given(call, "classes_strings")) {
        Side keys = attribute_side(call, "keys");
        return encoded(call, keys, attribute_side(call, "values"), opset >= 4);
    }
    Side strings = {.strings = attribute_texts(call, "classes_strings")};
    int64_t *numbers = NEW_ARRAY(call->cx, int64_t, strings.strings.count);
    for (int i = 0; i < strings.strings.count; i++)
        numbers[i] = i;
    Type type = TYPE(DTYPE_INT64, strings.strings.count);
    return encoded_either_way(call, strings,
                              (Side){.numbers = build_array(call->g, type, numbers)});
}

static Node *one_hot_encoder(Call *call)
{
    Graph *g = call->g;
    (void)call_ml_opset(call);
    Side keys = integer_side(call, "cats_int64s");
    Strings strings = attribute_texts(call, "cats_strings");
    keys = strings.count ? (Side){.strings = strings} : keys;
    int count = side_count(keys);
    Node *x = build_cast(g, call_ranked(call, 0, 0, MAX_RANK - 1), DTYPE_INT64);
    Node *positions = find_keys(call, x, keys, true);
    if (!attribute_flag(call, "zeros", true))
        positions = build_checked(g, positions, (Range){0, count - 1}, CHECKED_CATEGORY);
    return build_cast(g, build_one_hot(g, positions, x->type.rank, count), DTYPE_FLOAT32);
}

const Translation onnx_encoders[] = {
    {"ai.onnx.ml.CategoryMapper", category_mapper, .inputs = 1, .any_size = true,
     .notes = "strings only as the names of classes"},
    {"ai.onnx.ml.LabelEncoder", label_encoder, .inputs = 1, .any_size = true,
     .notes = "strings only as the names of classes"},
    {"ai.onnx.ml.OneHotEncoder", one_hot_encoder, .inputs = 1, .any_size = true},
    {0},
};
