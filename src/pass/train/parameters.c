#include "pass/train/parameters.h"

#include <float.h>
#include <xxhash.h>

#include "graph/uses.h"
#include "op/join.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/pool.h"
#include "op/product.h"
#include "op/quantize.h"
#include "op/view.h"

/* A product or a normalisation, with the scales and biases that follow it. */
typedef struct {
    const Node *first;
    int number;          /* -1 until it has a parameter */
    const double *steps; /* of an integer product's sums, by channel; NULL if unknown */
    double input_step;
} Owner;

typedef struct {
    const Graph *graph;
    const Uses *uses;
    double *scales;    /* by node id; 0 if unknown */
    Owner **owners;    /* by node id */
    bool *after_layer; /* by node id */
    Table weights;     /* by the id of a constant */
    Table ordinals;
    Parameters found;
} Finder;

static bool keeps_scale(const Node *node)
{
    return node->op->view || node->op == &op_pad || node->op == &op_concat ||
           node->op == &op_pool || map_is(node, SCALAR_MAXIMUM) || map_is(node, SCALAR_MINIMUM);
}

static double *find_scales(const Graph *graph)
{
    double *scales = NEW_ARRAY(graph->cx, double, graph->nodes.count);
    const Ports known[] = {graph->inputs, graph->labels, graph->scales};
    for (int i = 0; i < COUNT(known); i++)
        for (int j = 0; j < known[i].count; j++)
            if (known[i].items[j].quantization.scale != 0)
                scales[known[i].items[j].node->id] = known[i].items[j].quantization.scale;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        if (keeps_scale(node) && scales[node->in[0]->id] == 0)
            scales[node->in[0]->id] = scales[id];
    }
    for (int id = 0; id < graph->nodes.count; id++)
        if (keeps_scale(graph->nodes.items[id]) && scales[id] == 0)
            scales[id] = scales[graph->nodes.items[id]->in[0]->id];
    return scales;
}

/* As ends a quantised model with float scores. */
static bool makes_sums_real(const Node *node)
{
    return node->op == &op_dequantize && node->in[0]->type.dtype == DTYPE_INT32 &&
           constant_is_per_channel(node->in[1]);
}

static double step_before(const Finder *finder, const Node *node, int64_t channel)
{
    const Tensor *factors = constant_of(node->in[1]);
    return makes_sums_real(node) ? tensor_real(factors, channel % type_count(factors->type))
                                 : requantize_factor(node, channel) * finder->scales[node->id];
}

/* The rescaling after an integer product says what a step of its sums is worth. */
static const double *find_steps(const Finder *finder, const Node *product)
{
    int64_t channels = type_dim(product->type, -1);
    const Node *node = only_user(finder->uses, product);
    while (node && (map_is(node, SCALAR_ADD) || node->op == &op_reshape))
        node = only_user(finder->uses, node);
    if (!node || size_varies(channels) || type_dim(node->type, -1) != channels)
        return NULL;
    bool requantizes = node->op == &op_requantize && finder->scales[node->id] != 0 &&
                       constant_is_per_channel(node->in[1]);
    if (!requantizes && !makes_sums_real(node))
        return NULL;
    double *steps = NEW_ARRAY(finder->graph->cx, double, channels);
    for (int64_t channel = 0; channel < channels; channel++)
        steps[channel] = step_before(finder, node, channel);
    return steps;
}

static Owner *new_owner(const Finder *finder, const Node *node)
{
    Owner *owner = NEW(finder->graph->cx, Owner);
    *owner = (Owner){node, .number = -1};
    if (!dtype_is_float(node->type.dtype)) {
        owner->steps = find_steps(finder, node);
        owner->input_step = finder->scales[node->in[0]->id];
    }
    return owner;
}

static Learnable *add(Finder *finder, const Node *reader, ParameterRole role, const Node *value)
{
    Context *cx = finder->graph->cx;
    Owner *owner = finder->owners[reader->id];
    if (owner->number < 0)
        owner->number = finder->found.layer_count++;
    Learnable *parameter = NEW(cx, Learnable);
    const Origin *origin = owner->first->origin;
    bool is_grouped = reader->op == &op_convolution && convolution_of(reader)->groups > 1;
    *parameter = (Learnable){
        role,
        value,
        origin ? origin->name : owner->first->op->name,
        owner->number,
        finder->found.all.count,
        is_grouped ? value->type.dims[0] / convolution_of(reader)->groups : 1,
        reader->op == &op_convolution ? 0 : value->type.rank - 1,
        dtype_is_float(value->type.dtype) ? NULL : owner->steps,
        XXH3_64bits(tensor_bytes(cx, constant_of(value)), (size_t)type_bytes(value->type)),
        0};
    uint64_t key[] = {role, parameter->fingerprint};
    const Learnable *earlier = table_get(&finder->ordinals, key, sizeof key);
    parameter->ordinal = earlier ? earlier->ordinal + 1 : 0;
    table_put(cx, &finder->ordinals, key, sizeof key, parameter);
    list_push(cx, &finder->found.all, parameter);
    return finder->found.by_reader[reader->id] = parameter;
}

/* Layers share weights if the model stores them once, and not if they only happen to be equal. */
static void find_weights(Finder *finder, const Node *product)
{
    Context *cx = finder->graph->cx;
    const Node *value = product->in[1];
    const Owner *owner = finder->owners[product->id];
    bool is_int8 = value->type.dtype == DTYPE_INT8 && owner->steps && owner->input_step > 0;
    if (!constant_of(value) || !(is_int8 || value->type.dtype == DTYPE_FLOAT32))
        return;
    uintptr_t key[] = {(uintptr_t)value, (uintptr_t)product->op};
    finder->found.by_reader[product->id] = table_get(&finder->weights, key, sizeof key);
    if (finder->found.by_reader[product->id])
        return;
    Learnable *parameter = add(finder, product, PARAMETER_WEIGHTS, value);
    Value same;
    if (type_bytes(value->type) > COMPARED_CONSTANT_BYTES && !constant_is_uniform(value, &same))
        table_put(cx, &finder->weights, key, sizeof key, parameter);
    if (!is_int8)
        return;
    double *steps = NEW_ARRAY(cx, double, parameter_channels(parameter));
    for (int64_t channel = 0; channel < parameter_channels(parameter); channel++)
        steps[channel] = owner->steps[channel] / owner->input_step;
    parameter->steps = steps;
}

/* Masks and tables of positions vary along several axes, or hold infinities. */
static bool looks_learned(const Tensor *value, const Owner *owner)
{
    int long_axes = 0;
    for (int axis = 0; axis < value->type.rank; axis++)
        long_axes += value->type.dims[axis] > 1;
    bool plausible = long_axes <= 1 || (owner && owner->first->op == &op_normalize);
    return plausible && tensor_sizes_within(value, 0, DBL_MAX);
}

/* A scalar belongs to an activation's formula, unless there is only one channel. */
static bool is_learned(const Node *node, const Node *value, const Owner *owner)
{
    if (value->type.dtype == DTYPE_FLOAT32)
        return looks_learned(constant_of(value), owner) &&
               (type_count(value->type) > 1 ||
                (owner && map_is(node, SCALAR_ADD) && type_dim(owner->first->type, -1) == 1));
    return value->type.dtype == DTYPE_INT32 && map_is(node, SCALAR_ADD) && owner && owner->steps &&
           constant_is_per_channel(value) &&
           type_count(value->type) == type_dim(owner->first->type, -1);
}

/* A scale and a bias on their own, unless they only prepare the input. */
static bool is_batch_normalization(const Finder *finder, const Node *node, const Node *x)
{
    const Node *next = only_user(finder->uses, node);
    return map_is(node, SCALAR_MULTIPLY) && finder->after_layer[x->id] && next &&
           map_is(next, SCALAR_ADD) && (constant_of(next->in[0]) || constant_of(next->in[1]));
}

static void find_bias_or_scale(Finder *finder, const Node *node)
{
    int position = constant_of(node->in[1]) ? 1 : 0;
    const Node *value = node->in[position], *x = node->in[1 - position];
    Owner *owner = finder->owners[x->id];
    bool scales = map_is(node, SCALAR_MULTIPLY);
    if (!constant_of(value) || !value->type.rank || !is_learned(node, value, owner) ||
        !(owner || is_batch_normalization(finder, node, x)))
        return;
    finder->owners[node->id] = owner ? owner : new_owner(finder, node);
    add(finder, node, scales ? PARAMETER_SCALE : PARAMETER_BIAS, value);
}

static void visit(Finder *finder, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        finder->after_layer[node->id] |=
            finder->after_layer[node->in[i]->id] || finder->owners[node->in[i]->id];
    bool has_weights = is_product(node) && constant_of(node->in[1]);
    if (has_weights || node->op == &op_normalize)
        finder->owners[node->id] = new_owner(finder, node);
    if (has_weights)
        find_weights(finder, node);
    else if (node->op == &op_reshape || node->op == &op_transpose || makes_sums_real(node))
        finder->owners[node->id] = finder->owners[node->in[0]->id];
    else if (map_is(node, SCALAR_ADD) || map_is(node, SCALAR_MULTIPLY))
        find_bias_or_scale(finder, node);
}

/* The loss is taken from the first output. */
static const bool *find_behind_loss(const Graph *graph)
{
    Graph first = *graph;
    first.outputs.count = graph->outputs.count > 0;
    first.states.count = 0;
    return graph_find_live(&first);
}

Parameters parameters_find(const Graph *graph)
{
    Context *cx = graph->cx;
    int count = graph->nodes.count;
    Finder finder = {graph,
                     graph_find_uses(graph),
                     find_scales(graph),
                     NEW_ARRAY(cx, Owner *, count),
                     NEW_ARRAY(cx, bool, count),
                     .found.by_reader = NEW_ARRAY(cx, Learnable *, count)};
    const bool *wanted = find_behind_loss(graph);
    for (int id = 0; id < count; id++)
        if (wanted[id] && !graph->nodes.items[id]->scope)
            visit(&finder, graph->nodes.items[id]);
    return finder.found;
}

int64_t parameter_channels(const Learnable *parameter)
{
    return parameter->value->type.dims[parameter->axis];
}

const char *parameter_role_name(ParameterRole role)
{
    static const char *const names[] = {"steps", "weights", "bias", "scale"};
    return names[role];
}

int parameter_position(const Learnable *parameter, const Node *reader)
{
    return reader->in[1] == parameter->value;
}
