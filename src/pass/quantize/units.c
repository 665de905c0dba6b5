/* Divides a float graph into units, by its structure alone. */
#include <math.h>
#include <string.h>

#include "graph/replaceable.h"
#include "graph/uses.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/pool.h"
#include "op/product.h"
#include "op/reduce.h"
#include "pass/named.h"
#include "pass/quantize/quantizer.h"

enum {
    MAX_FUNCTION_SIZE = 256,
    MAX_SUMMED = INT32_MAX / UINT8_MAX,
    MAX_SOFTMAX_WIDTH = 4095, /* the fixed-point sum has 12 integer bits */
};

static bool is_uniform(const Node *node)
{
    Value unused;
    return constant_is_always_uniform(node, &unused);
}

/* Whether `node` is a map that combines its first input with a constant, and keeps its shape. */
static bool applies_constant(const Node *node)
{
    return node && node->op == &op_map && node->input_count == 2 && constant_of(node->in[1]) &&
           type_equal(node->in[0]->type, node->type);
}

static bool is_scaling(const Node *node)
{
    return applies_constant(node) && (map_is(node, SCALAR_MULTIPLY) || map_is(node, SCALAR_DIVIDE));
}

static bool is_affine(const Node *node)
{
    bool shifts =
        applies_constant(node) && (map_is(node, SCALAR_ADD) || map_is(node, SCALAR_SUBTRACT));
    return (shifts || is_scaling(node)) &&
           (constant_is_per_channel(node->in[1]) || is_uniform(node->in[1]));
}

static bool is_clamp(const Node *node)
{
    return applies_constant(node) && is_uniform(node->in[1]) &&
           (map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM));
}

static void apply_affine(Unit *unit, const Node *node)
{
    const Tensor *constant = constant_of(node->in[1]);
    ScalarOp op = map_operation(node);
    for (int64_t channel = 0; channel < unit_channels(unit); channel++) {
        Value operands[] = {{.real = unit->offsets[channel]},
                            tensor_value(constant, channel % type_count(constant->type))};
        unit->offsets[channel] = scalar_apply(op, DTYPE_FLOAT64, operands).real;
        operands[0].real = unit->factors[channel];
        if (is_scaling(node))
            unit->factors[channel] = scalar_apply(op, DTYPE_FLOAT64, operands).real;
    }
}

static void apply_clamp(Unit *unit, const Node *node)
{
    double bound = tensor_real(constant_of(node->in[1]), 0);
    double (*limited)(double, double) = map_is(node, SCALAR_MAXIMUM) ? fmax : fmin;
    unit->clamp = (Interval){limited(unit->clamp.low, bound), limited(unit->clamp.high, bound)};
}

static void start_affine(Context *cx, Unit *unit)
{
    int64_t channels = unit_channels(unit);
    unit->factors = NEW_ARRAY(cx, double, channels);
    unit->offsets = NEW_ARRAY(cx, double, channels);
    for (int64_t channel = 0; channel < channels; channel++)
        unit->factors[channel] = 1;
}

/* Takes in what follows the unit and needs no rounding of its own. */
static void extend(Context *cx, Unit *unit, const Uses *uses)
{
    bool has_weights = unit->kind == UNIT_PRODUCT || unit->kind == UNIT_AFFINE;
    if (has_weights || unit->kind == UNIT_SUM)
        start_affine(cx, unit);
    if (unit->kind == UNIT_AFFINE)
        apply_affine(unit, unit->first);
    const Node *next = only_user(uses, unit->last);
    for (; has_weights && is_affine(next); next = only_user(uses, unit->last = next))
        apply_affine(unit, next);
    if (unit->kind == UNIT_SUM && next && next->type.rank && is_scaling(next) &&
        is_uniform(next->in[1]) && tensor_real(constant_of(next->in[1]), 0) > 0) {
        apply_affine(unit, next);
        next = only_user(uses, unit->last = next);
    }
    for (; is_clamp(next); next = only_user(uses, unit->last = next))
        apply_clamp(unit, next);
}

/* A map of one tensor and of single numbers, or of such functions of the same tensor. */
static bool find_function(const Quantizer *q, Unit *unit)
{
    const Node *node = unit->first;
    Node *const *source = NULL;
    int size = 1;
    bool only_clamps = is_clamp(node);
    for (int i = 0; i < node->input_count; i++) {
        const Unit *inner = &q->units[node->in[i]->id];
        if (is_uniform(node->in[i]))
            continue;
        bool continues = inner->kind == UNIT_FUNCTION || (inner->kind == UNIT_CLAMP && source);
        Node *const *own = continues ? inner->operands : &node->in[i];
        own = source && *source == node->in[i] ? source : own;
        if (source && *source != *own)
            return false;
        source = own;
        size += inner->size * (own != &node->in[i]);
        only_clamps &= !continues;
    }
    if (!source || constant_of(*source) || (*source)->type.dtype != DTYPE_FLOAT32 ||
        !type_same_shape((*source)->type, node->type) || size > MAX_FUNCTION_SIZE)
        return false;
    unit->kind = only_clamps ? UNIT_CLAMP : UNIT_FUNCTION;
    unit->operands = source;
    unit->operand_count = 1;
    unit->size = size;
    if (only_clamps)
        apply_clamp(unit, node);
    return true;
}

static Value function_value(const Node *node, const Node *source, double x)
{
    if (node == source)
        return value_of_real(DTYPE_FLOAT32, x);
    if (constant_of(node))
        return tensor_value(constant_of(node), 0);
    Value operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < node->input_count; i++)
        operands[i] = function_value(node->in[i], source, x);
    DType dtype = node->in[node->input_count - 1]->type.dtype;
    if (map_is(node, SCALAR_CAST))
        return value_cast(operands[0], dtype, node->type.dtype);
    return scalar_apply(map_operation(node), dtype, operands);
}

double unit_function_at(const Unit *unit, double x)
{
    return function_value(unit->last, unit->operands[0], x).real;
}

/* select(x < 0, x * slopes, x) */
static bool is_sloped(const Node *node)
{
    if (!map_is(node, SCALAR_SELECT))
        return false;
    const Node *test = node->in[0], *sloped = node->in[1], *x = node->in[2];
    return map_is(test, SCALAR_LESS) && test->in[0] == x && constant_equals(test->in[1], 0) &&
           applies_constant(sloped) && map_is(sloped, SCALAR_MULTIPLY) && sloped->in[0] == x;
}

/* Scalings and shifts in a row, of which one differs between channels. */
static bool starts_affine(const Node *node, const Uses *uses)
{
    for (int length = 0; length < MAX_FUNCTION_SIZE && is_affine(node); length++) {
        if (!is_uniform(node->in[1]))
            return true;
        node = only_user(uses, node);
    }
    return false;
}

static void classify_map(const Quantizer *q, Unit *unit, const Uses *uses)
{
    const Node *node = unit->first;
    bool is_real = node->type.dtype == DTYPE_FLOAT32;
    if (is_real && starts_affine(node, uses)) {
        unit->kind = UNIT_AFFINE;
        return;
    }
    if (find_function(q, unit) || !is_real)
        return;
    if (is_sloped(node)) {
        unit->kind = UNIT_SLOPE;
        unit->operands = &node->in[2];
        return;
    }
    unit->operand_count = node->input_count;
    if (map_is(node, SCALAR_ADD) || map_is(node, SCALAR_SUBTRACT))
        unit->kind = UNIT_ADD;
    else if (map_is(node, SCALAR_MULTIPLY))
        unit->kind = UNIT_MULTIPLY;
    else if (map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM))
        unit->kind = UNIT_SELECTION;
}

static UnitKind reduction_kind(Context *cx, const Node *node)
{
    if (node->op == &op_pool) {
        static const UnitKind kinds[] = {
            [POOL_MAXIMUM] = UNIT_SELECTION, [POOL_SUM] = UNIT_SUM, [POOL_AVERAGE] = UNIT_AVERAGE};
        const Window *window = &pool_of(node)->window;
        return window_taps(window) > MAX_SUMMED ? UNIT_OTHER : kinds[pool_of(node)->kind];
    }
    ScalarOp combine = reduction_of(node)->combine;
    if (combine == SCALAR_MINIMUM || combine == SCALAR_MAXIMUM)
        return UNIT_SELECTION;
    Size terms = reduction_length(cx, node->in[0]->type, reduction_of(node)->axes);
    return combine == SCALAR_ADD && !size_varies(terms) && terms <= MAX_SUMMED ? UNIT_SUM
                                                                               : UNIT_OTHER;
}

static bool has_constant_weights(const Node *node)
{
    const Node *weights = node->in[1];
    return constant_of(weights) && (node->op == &op_convolution ||
                                    type_span(weights->type, 0, weights->type.rank - 2) == 1);
}

static UnitKind kind_of(Context *cx, const Node *node)
{
    const Operator *op = node->op;
    if (op == &op_convolution || op == &op_matmul)
        return has_constant_weights(node) ? UNIT_PRODUCT : UNIT_OTHER;
    if (op == &op_pool || op == &op_reduce)
        return reduction_kind(cx, node);
    if (op == &op_softmax)
        return size_bound(type_dim(node->type, -1)) <= MAX_SOFTMAX_WIDTH ? UNIT_SOFTMAX
                                                                         : UNIT_OTHER;
    if (op == &op_arg_reduce || op == &op_top_k)
        return UNIT_SEARCH;
    bool moves = op->view || op == &op_gather || op == &op_concat ||
                 (op == &op_pad && constant_of(node->in[1]));
    return moves ? UNIT_SELECTION : UNIT_OTHER;
}

bool is_in_loop(const Node *node)
{
    const Scope *scope = node->scope;
    while (scope && scope->is_side)
        scope = scope->parent;
    return scope != NULL;
}

static Unit find_unit(const Quantizer *q, const Node *node, const Uses *uses)
{
    Unit unit = {.first = node,
                 .last = node,
                 .operands = node->in,
                 .operand_count = node->op == &op_concat ? node->input_count : 1,
                 .clamp = {-INFINITY, INFINITY}};
    if (is_in_loop(node) || !node->input_count || !type_count(node->in[0]->type))
        return unit;
    if (node->op == &op_map)
        classify_map(q, &unit, uses);
    else if (node->in[0]->type.dtype == DTYPE_FLOAT32)
        unit.kind = kind_of(q->cx, node);
    if (unit.kind >= UNIT_PRODUCT && unit.kind <= UNIT_MULTIPLY)
        extend(q->cx, &unit, uses);
    return unit;
}

/* Layers that the user keeps in float */

static void keep_named(Quantizer *q, const char *name)
{
    bool found = false;
    for (int id = 0; id < q->source->nodes.count; id++) {
        const Node *node = q->source->nodes.items[id];
        if (!q->live[id] || constant_of(node) || !node_is_named(node, name))
            continue;
        found = true;
        q->units[q->units[id].last->id].kept = true;
    }
    if (!found)
        refuse_kept_name(q->cx, name);
}

/* A function is kept whole, if any part of it is. */
static void keep_whole_functions(Quantizer *q)
{
    for (int id = 0; id < q->source->nodes.count; id++) {
        Unit *unit = &q->units[id];
        for (int i = 0; unit->kind == UNIT_FUNCTION && i < unit->last->input_count; i++)
            if (unit->last->in[i] != unit->operands[0])
                unit->kept |= q->units[unit->last->in[i]->id].kept;
    }
}

void quantize_find_units(Quantizer *q)
{
    const Uses *uses = graph_find_uses(q->source);
    q->units = NEW_ARRAY(q->cx, Unit, q->source->nodes.count);
    for (int id = 0; id < q->source->nodes.count; id++) {
        if (!q->live[id] || q->units[id].last)
            continue;
        Unit unit = find_unit(q, q->source->nodes.items[id], uses);
        for (const Node *inside = unit.last; inside != unit.first;) {
            inside = inside->in[0];
            q->units[inside->id] = (Unit){.kind = UNIT_INSIDE, .last = unit.last};
        }
        q->units[unit.last->id] = unit;
    }
    for (int i = 0; i < q->options->kept.count; i++)
        keep_named(q, q->options->kept.items[i]);
    keep_whole_functions(q);
}
