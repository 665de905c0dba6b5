#include "op/rounded_sizes.h"

#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "op/map.h"

enum { MAX_STEPS = 8, MAX_TRIED_SIZES = 1 << 22, MAX_DENOMINATOR = 1024, MAX_RESULT = 1 << 24 };

/* The one input that is not constant, if it has the node's shape. */
static const Node *only_variable(const Node *node)
{
    const Node *variable = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->in[i];
        bool is_whole = type_same_shape(input->type, node->type);
        if (constant_of(input) ? !is_whole && type_count(input->type) != 1 : variable || !is_whole)
            return NULL;
        variable = constant_of(input) ? variable : input;
    }
    return variable;
}

/* The node of sizes that `node` is an elementwise function of, or NULL. */
static const Node *source_of(const Node *node)
{
    for (int step = 0; node && node->op == &op_map && step < MAX_STEPS; step++)
        node = only_variable(node);
    return node && sizes_of(node) ? node : NULL;
}

/* One element of that function, where the source's is `given`. */
static Value value_at(const Node *node, int64_t position, Value given)
{
    if (sizes_of(node))
        return given;
    if (constant_of(node))
        return tensor_value(constant_of(node), position % type_count(node->type));
    Value values[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < node->input_count; i++)
        values[i] = value_at(node->in[i], position, given);
    DType dtype = node->in[node->input_count - 1]->type.dtype;
    return map_is(node, SCALAR_CAST) ? value_cast(values[0], dtype, node->type.dtype)
                                     : scalar_apply(map_operation(node), dtype, values);
}

/* (numerator * size + offset) / denominator, rounded down. */
typedef struct {
    int64_t numerator, offset, denominator;
} Line;

/* Finds the offset with which the line gives results[0] for the least size, and so on. */
static bool fit_offset(Line *line, Range sizes, const int32_t *results)
{
    Range needed = {INT64_MAX, INT64_MIN};
    for (int64_t size = sizes.low; size <= sizes.high; size++) {
        int64_t offset = results[size - sizes.low] * line->denominator - size * line->numerator;
        needed = (Range){smaller(needed.low, offset), larger(needed.high, offset)};
        if (needed.high - needed.low >= line->denominator)
            return false;
    }
    line->offset = needed.high;
    return llabs(line->numerator) * larger(sizes.high, -sizes.low) + llabs(line->offset) <=
           INT32_MAX;
}

static bool fit_line(Line *line, Range sizes, const int32_t *results)
{
    int64_t run = larger(sizes.high - sizes.low, 1);
    int64_t rise = results[sizes.high - sizes.low] - results[0];
    for (int64_t denominator = 1; denominator <= MAX_DENOMINATOR; denominator++)
        for (int up = 0; up < 2; up++) {
            *line = (Line){divide_down(rise * denominator, run) + up, 0, denominator};
            if (fit_offset(line, sizes, results))
                return true;
        }
    return false;
}

/* Tries every value of the size, so the formula rounds just as the floats do. */
static bool find_formula(Context *cx, const Node *node, int64_t position, Size *formula)
{
    const Node *source = source_of(node);
    Size size = sizes_of(source)[position];
    if (!size_varies(size)) {
        *formula = value_at(node, position, (Value){.integer = size}).integer;
        return !size_varies(*formula);
    }
    Range sizes = size_range(cx, size);
    if (sizes.high - sizes.low > MAX_TRIED_SIZES)
        return false;
    int32_t *results = NEW_ARRAY(cx, int32_t, sizes.high - sizes.low + 1);
    for (int64_t given = sizes.low; given <= sizes.high; given++) {
        Value value = value_at(node, position, value_of_integer(source->type.dtype, given));
        double real = value_real(value, node->type.dtype);
        if (signbit(real) || !(real <= MAX_RESULT))
            return false;
        results[given - sizes.low] = (int32_t)real;
    }
    Line line;
    if (!fit_line(&line, sizes, results))
        return false;
    *formula =
        size_divide_down(cx, size_affine(cx, size, line.numerator, line.offset), line.denominator);
    if (!size_varies(*formula))
        *formula = value_of_integer(node->type.dtype, *formula).integer;
    return true;
}

static bool rounds(const Node *node)
{
    DType dtype = node->type.dtype;
    if (node->op != &op_map || !dtype_is_float(node->in[0]->type.dtype))
        return false;
    if (map_is(node, SCALAR_CAST))
        return dtype == DTYPE_INT32 || dtype == DTYPE_INT64;
    return map_operation(node) >= SCALAR_FLOOR && map_operation(node) <= SCALAR_ROUND_AWAY;
}

Node *fold_rounded_sizes(Graph *g, Node *node)
{
    if (!rounds(node) || !source_of(node))
        return node;
    Size formulas[MAX_LISTED_SIZES];
    for (int64_t i = 0; i < type_count(node->type); i++)
        if (!find_formula(g->cx, node, i, &formulas[i]))
            return node;
    return build_sizes(g, node->type, formulas);
}
