/* Builds the int8 graph. Every node also gets a float copy, and whatever nothing reads dies. */
#include <math.h>

#include "graph/varying.h"
#include "op/view.h"
#include "pass/quantize/quantizer.h"

typedef struct {
    const Quantizer *q;
    Graph *g;
    Node **reals, **bytes; /* by source id; conversions are made when they are first read */
    Int8Model model;
} Builder;

static Node *convert(Builder *b, const Node *node, Node *from)
{
    Graph *g = b->g;
    const Origin *origin = g->origin;
    /* A conversion lies where its tensor does, since readers outside this side may share it. */
    const Scope *scope = g->open_scope;
    g->open_scope = node->scope;
    bool quantizes = from->type.dtype == DTYPE_FLOAT32;
    Origin own = {.kind = "tensor",
                  .name = node->origin ? node->origin->name : node->op->name,
                  .operator_name = quantizes ? "Quantize" : "Dequantize",
                  .sequence = node->origin ? node->origin->sequence : 0};
    g->origin = duplicate(g->cx, &own, sizeof own);
    Quantization by = b->q->units[node->id].quantization;
    Node *scale = build_real(g, DTYPE_FLOAT32, by.scale);
    Node *zero = build_integer(g, DTYPE_INT8, by.zero_point);
    Node *result = quantizes ? build_quantize(g, from, scale, zero, SCALAR_ROUND_AWAY)
                             : build_dequantize(g, from, scale, zero);
    g->origin = origin;
    g->open_scope = scope;
    return result;
}

static Node *real_of(Builder *b, const Node *node)
{
    if (!b->reals[node->id])
        b->reals[node->id] = convert(b, node, b->bytes[node->id]);
    return b->reals[node->id];
}

static Node *constant_bytes(Graph *g, const Node *node, Quantization by)
{
    Tensor reals = tensor_distinct(constant_of(node));
    int8_t *bytes = NEW_ARRAY(g->cx, int8_t, type_count(reals.type));
    for (int64_t i = 0, count = type_count(reals.type); i < count; i++)
        bytes[i] = quantization_store(by, tensor_real(&reals, i));
    Tensor stored = tensor_view(type_with_dtype(reals.type, DTYPE_INT8), bytes);
    return build_broadcast(g, build_constant(g, stored), node->type);
}

static Stored stored_of(Builder *b, const Node *node)
{
    Quantization by = b->q->units[node->id].quantization;
    if (!b->bytes[node->id])
        b->bytes[node->id] = constant_of(node) ? constant_bytes(b->g, node, by)
                                               : convert(b, node, b->reals[node->id]);
    return (Stored){b->bytes[node->id], by};
}

static Node *copy_in_float(Builder *b, const Node *node)
{
    Node **in = NEW_ARRAY(b->g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = real_of(b, node->in[i]);
    return graph_add_like(b->g, node, in);
}

/* The same operator, on stored values. */
static Node *copy_in_bytes(Builder *b, const Unit *unit)
{
    const Node *node = unit->last;
    Node **in = NEW_ARRAY(b->g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->in[i];
        if (input->type.dtype != DTYPE_FLOAT32)
            in[i] = real_of(b, input);
        else if (constant_of(input))
            in[i] = constant_bytes(b->g, input, unit->quantization);
        else
            in[i] = stored_of(b, input).node;
    }
    if (unit->kind != UNIT_CLAMP)
        return graph_add_like(b->g, node, in);
    Narrowing to = unit_narrowing(unit);
    return build_replaceable_clamp(b->g, in[0], (double)to.low, (double)to.high);
}

static void add_layer(Builder *b, const Unit *unit, const Node *bytes)
{
    Quantization by = unit->quantization;
    Interval seen = quantize_range_of(b->q, unit->last);
    double low = by.scale * (double)(INT8_MIN - by.zero_point);
    double high = by.scale * (double)(INT8_MAX - by.zero_point);
    Interval matters = {seen.low < low - by.scale ? low : -INFINITY,
                        seen.high > high + by.scale ? high : INFINITY};
    if (unit->first->origin)
        list_push(b->g->cx, &b->model.layers,
                  (Int8Layer){unit->first->origin, unit->last, bytes, by, matters});
}

static Node *build_unit(Builder *b, const Unit *unit)
{
    b->g->origin = unit->first->origin;
    if (unit_shares_scale(unit))
        return copy_in_bytes(b, unit);
    Stored in[2] = {0};
    for (int i = 0; i < unit->operand_count; i++)
        in[i] = stored_of(b, unit->operands[i]);
    Node *result = quantize_build_arithmetic(b->q, b->g, unit, in);
    if (result != in[0].node)
        add_layer(b, unit, result);
    return result;
}

static void build_input_forms(Builder *b, const Node *node)
{
    const Unit *unit = &b->q->units[node->id];
    b->reals[node->id] = copy_in_float(b, node);
    if (unit->form == FORM_FLOAT)
        return;
    add_layer(b, unit, stored_of(b, node).node);
    if (unit->form == FORM_BYTES)
        b->reals[node->id] = NULL;
}

static void build_node(Builder *b, const Node *node)
{
    const Unit *unit = &b->q->units[node->id];
    b->g->origin = node->origin;
    b->g->open_scope = node->scope;
    if (node->op == &op_input) {
        build_input_forms(b, node);
        return;
    }
    if (unit->form != FORM_BYTES)
        b->reals[node->id] = copy_in_float(b, node);
    if (unit->form != FORM_FLOAT && node->input_count)
        (unit->kind == UNIT_SEARCH ? b->reals : b->bytes)[node->id] = build_unit(b, unit);
}

static void copy_ports(Builder *b)
{
    const Graph *source = b->q->source;
    Graph *g = b->g;
    for (int i = 0; i < source->inputs.count; i++) {
        Port port = source->inputs.items[i];
        g->origin = port.node->origin;
        port.node = graph_add_like(g, port.node, NULL);
        list_push(g->cx, &g->inputs, port);
    }
    for (int i = 0; i < source->outputs.count; i++) {
        Port port = source->outputs.items[i];
        bool rounds = b->q->integer_edges && port.node->type.dtype == DTYPE_FLOAT32 &&
                      !b->q->observed[port.node->id].not_finite;
        port.node =
            rounds ? convert(b, port.node, stored_of(b, port.node).node) : real_of(b, port.node);
        list_push(g->cx, &g->outputs, port);
    }
    for (int i = 0; i < source->states.count; i++) {
        State state = source->states.items[i];
        state.node = real_of(b, state.node);
        state.initial = real_of(b, state.initial);
        state.next = real_of(b, state.next);
        list_push(g->cx, &g->states, state);
    }
}

/* Labels */

/* The labelled tensor in the form that the new graph has, or NULL if it has neither. A label may be
 * a view of such a tensor that nothing else reads, as after a change of layout. */
static Node *relabel(Builder *b, const Node *node, const bool *live, Quantization *quantization)
{
    if (!b->q->live[node->id]) {
        Node *viewed = node->op->view && !node->learner_count
                           ? relabel(b, node->in[0], live, quantization)
                           : NULL;
        b->g->origin = node->origin;
        return viewed ? graph_add_like(b->g, node, &viewed) : NULL;
    }
    Node *bytes = b->bytes[node->id], *real = b->reals[node->id];
    if (bytes && live[bytes->id] && b->q->units[node->id].form != FORM_FLOAT) {
        *quantization = b->q->units[node->id].quantization;
        return bytes;
    }
    return real && live[real->id] ? real : NULL;
}

static const Node *behind_views(const Node *node)
{
    while (node->op->view)
        node = node->in[0];
    return node;
}

static void copy_labels(Builder *b, const bool *live)
{
    const Graph *source = b->q->source;
    Graph *g = b->g;
    bool *labelled = NEW_ARRAY(g->cx, bool, g->nodes.count);
    for (int i = 0; i < source->labels.count; i++) {
        Port label = source->labels.items[i];
        label.node = relabel(b, label.node, live, &label.quantization);
        if (!label.node)
            continue;
        list_push(g->cx, &g->labels, label);
        labelled[behind_views(label.node)->id] = true;
    }
    /* Training needs the scale of every int8 tensor, whether or not the model has a name for it. */
    for (int id = 0; id < source->nodes.count; id++) {
        const Node *node = source->nodes.items[id];
        Node *bytes = b->bytes[id];
        if (!bytes || !live[bytes->id] || constant_of(bytes) || labelled[behind_views(bytes)->id])
            continue;
        labelled[behind_views(bytes)->id] = true;
        const char *name = format(g->cx, "%s:int8", node->origin ? node->origin->name : "");
        list_push(g->cx, &g->labels,
                  (Port){name, bytes, .quantization = b->q->units[id].quantization});
    }
}

/* What stays float */

static bool computes_floats(const Node *node)
{
    if (!node->input_count || node->op->kind == KIND_MOVEMENT)
        return false;
    return dtype_is_float(node->type.dtype) ||
           dtype_is_float(node->in[node->input_count - 1]->type.dtype);
}

/* The last node of a source operator has the reason that explains the others. */
static void list_floats(Builder *b, const bool *live)
{
    const Quantizer *q = b->q;
    Table seen = {0};
    for (int id = 0; id < q->source->nodes.count; id++) {
        const Node *node = q->source->nodes.items[id], *copy = b->reals[id];
        if (!copy || !live[copy->id] || q->units[id].form == FORM_BYTES || !computes_floats(node))
            continue;
        const char *key = operator_key(q->cx, node);
        if (!key)
            continue;
        const int *place = table_get_named(&seen, key);
        if (!place) {
            int *added = duplicate(q->cx, &b->model.floats.count, sizeof *place);
            table_put_named(q->cx, &seen, key, added);
            list_push(q->cx, &b->model.floats, (FloatOperator){node->origin, NULL});
            place = added;
        }
        const char *reason = q->units[q->units[id].last->id].obstacle;
        b->model.floats.items[*place].reason = reason ? reason : "its input is float";
    }
}

static void drop_dead_layers(Int8Model *model, const bool *live)
{
    int count = 0;
    for (int i = 0; i < model->layers.count; i++)
        if (live[model->layers.items[i].bytes->id] && !constant_of(model->layers.items[i].bytes))
            model->layers.items[count++] = model->layers.items[i];
    model->layers.count = count;
}

static Int8Model build_model(const Quantizer *q)
{
    int count = q->source->nodes.count;
    Graph *g = graph_new(q->cx);
    Builder b = {q,
                 g,
                 NEW_ARRAY(q->cx, Node *, count),
                 NEW_ARRAY(q->cx, Node *, count),
                 {.before = q->source, .after = g}};
    for (int i = 0; i < q->source->requirements.count; i++)
        graph_require(g, q->source->requirements.items[i]);
    for (int id = 0; id < count; id++)
        if (q->live[id])
            build_node(&b, q->source->nodes.items[id]);
    g->open_scope = NULL;
    copy_ports(&b);
    const bool *live = graph_find_live(g);
    list_floats(&b, live);
    drop_dead_layers(&b.model, live);
    copy_labels(&b, live);
    return b.model;
}

Int8Model pass_quantize(const Graph *graph, Samples calibration, const QuantizeOptions *options,
                        bool integer_edges)
{
    Quantizer q = {graph->cx, options, integer_edges, .source = quantize_prepare(graph)};
    q.live = graph_find_live(q.source);
    quantize_find_units(&q);
    quantize_calibrate(&q, calibration);
    quantize_choose_forms(&q);
    quantize_settle_scales(&q);
    return build_model(&q);
}
