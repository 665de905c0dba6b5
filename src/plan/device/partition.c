/* A node's stage counts how often the longest path to it has left the device. The device's nodes of
 * one stage make a region. No path leads out of it and back in, and every region after the first
 * waits for the host to work on a result of the one before, so no two could be merged. */
#include "plan/device/partition.h"

#include <stdlib.h>

#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "op/map.h"
#include "op/view.h"

typedef LIST(const Node *) Nodes;

typedef struct {
    const Node *node;
    const Match *match; /* if the device computes it */
    int stage;
    int turn; /* orders the nodes of the host's graph */
    Nodes *region;
    bool is_live, is_on_host; /* something reads it; and the host holds its value */
    Node *outside, *inside;   /* its copies in the host's graph and in its region's */
} Place;

typedef struct {
    const Graph *graph;
    const Device *device;
    Place *places; /* by node id */
} Partition;

bool device_accepts(const Device *device, const Node *node)
{
    return kernel_for(&(PlanOptions){.target = &device->target}, node) != NULL;
}

static Place *place_of(const Partition *partition, const Node *node)
{
    return &partition->places[node->id];
}

static const Match *match_on_device(const Partition *partition, const Node *node)
{
    PlanOptions options = {.target = &partition->device->target};
    const Kernel *kernel = kernel_for(&options, node);
    if (!kernel)
        return NULL;
    Context *cx = partition->graph->cx;
    Match *match = NEW(cx, Match);
    *match = (Match){cx, duplicate(cx, &options, sizeof options), .kernel = kernel, .anchor = node};
    match_take(match, node);
    kernel->match(match);
    return match;
}

static int count_operands(const Place *place)
{
    return place->match ? place->match->operands.count : place->node->input_count;
}

static const Node *operand_at(const Place *place, int position)
{
    return place->match ? place->match->operands.items[position] : place->node->in[position];
}

static void keep(const Partition *partition, const Node *node)
{
    place_of(partition, node)->is_live = place_of(partition, node)->is_on_host = true;
}

static void match_live_nodes(const Partition *partition)
{
    const Graph *graph = partition->graph;
    for (int i = 0; i < graph->inputs.count; i++)
        keep(partition, graph->inputs.items[i].node);
    for (int i = 0; i < graph->outputs.count; i++)
        keep(partition, graph->outputs.items[i].node);
    for (int i = 0; i < graph->states.count; i++) {
        keep(partition, graph->states.items[i].node);
        keep(partition, graph->states.items[i].initial);
        keep(partition, graph->states.items[i].next);
    }
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        Place *place = &partition->places[id];
        place->node = graph->nodes.items[id];
        place->match = place->is_live ? match_on_device(partition, place->node) : NULL;
        for (int i = 0; place->is_live && i < count_operands(place); i++)
            place_of(partition, operand_at(place, i))->is_live = true;
    }
}

/* A named tensor may be only another view of a live one, as after a change of layout. */
static void keep_labels(const Partition *partition)
{
    for (int i = 0; i < partition->graph->labels.count; i++) {
        const Node *named = partition->graph->labels.items[i].node, *source = named;
        while (!place_of(partition, source)->is_live && source->op->view)
            source = source->in[0];
        if (!place_of(partition, source)->is_live)
            continue;
        for (; named != source; named = named->in[0])
            keep(partition, named);
        keep(partition, source);
    }
}

/* The place of the device's result that `reader` can take without the host, or NULL. A reshape
 * costs nothing on either side. */
static const Place *source_on_device(const Partition *partition, const Place *reader,
                                     const Node *operand)
{
    while (operand->op == &op_reshape)
        operand = operand->in[0];
    const Place *source = place_of(partition, operand);
    bool is_direct = reader->match && source->match && operand->scope == reader->node->scope;
    return is_direct ? source : NULL;
}

static void find_stage(const Partition *partition, Place *place)
{
    for (int i = 0; i < count_operands(place); i++) {
        const Node *operand = operand_at(place, i);
        const Place *source = source_on_device(partition, place, operand);
        const Place *other = place_of(partition, operand);
        int stage = source ? source->stage : other->stage + (other->match != NULL);
        place->stage = (int)larger(place->stage, stage);
    }
    place->turn = 2 * place->stage + (place->match != NULL);
}

static void gather_regions(const Partition *partition)
{
    Context *cx = partition->graph->cx;
    Table regions = {0};
    for (int id = 0; id < partition->graph->nodes.count; id++) {
        Place *place = &partition->places[id];
        if (place->is_live)
            find_stage(partition, place);
        if (!place->match)
            continue;
        intptr_t key[] = {place->stage, (intptr_t)place->node->scope};
        place->region = table_get(&regions, key, sizeof key);
        if (!place->region) {
            place->region = NEW(cx, Nodes);
            table_put(cx, &regions, key, sizeof key, place->region);
        }
        list_push(cx, place->region, place->node);
    }
}

static bool is_inside(const Partition *partition, const Place *reader, const Node *operand)
{
    const Place *source = source_on_device(partition, reader, operand);
    return source && source->region && source->region == reader->region;
}

static void find_host_values(const Partition *partition)
{
    const Graph *graph = partition->graph;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Place *place = &partition->places[id];
        for (int i = 0; (place->is_on_host || place->match) && i < count_operands(place); i++)
            if (!is_inside(partition, place, operand_at(place, i)))
                place_of(partition, operand_at(place, i))->is_on_host = true;
    }
}

/* Building one region's graph. */

typedef struct {
    const Partition *partition;
    Graph *g;
    LIST(Node *) given; /* the host's nodes that are its inputs */
} Inner;

static Node *take_input(Inner *inner, Node *given)
{
    for (int i = 0; i < inner->given.count; i++)
        if (inner->given.items[i] == given)
            return inner->g->inputs.items[i].node;
    list_push(inner->g->cx, &inner->given, given);
    return build_input(inner->g, "input", given->type, (Quantization){0});
}

static Node *take_operand(Inner *inner, const Place *reader, const Node *operand)
{
    const Partition *partition = inner->partition;
    if (!is_inside(partition, reader, operand))
        return take_input(inner, place_of(partition, operand)->outside);
    return build_reshape(inner->g, source_on_device(partition, reader, operand)->inside,
                         operand->type);
}

static Node *copy_covered(Inner *inner, const Place *reader, const Node *node)
{
    for (int i = 0; i < count_operands(reader); i++)
        if (operand_at(reader, i) == node)
            return take_operand(inner, reader, node);
    Node **in = NEW_ARRAY(inner->g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = copy_covered(inner, reader, node->in[i]);
    inner->g->origin = node->origin;
    return graph_add_like(inner->g, node, in);
}

static void unpack_results(const Partition *partition, Graph *g, Node *packed, Nodes results)
{
    int64_t offset = 0;
    g->origin = NULL; /* none of the model's operators */
    for (int i = 0; i < results.count; i++) {
        Type type = results.items[i]->type;
        Node *part = packed;
        if (results.count > 1)
            part = build_slice_axis(g, packed, 0, offset, 1, type_count(type));
        part = build_cast(g, build_reshape(g, part, type), type.dtype);
        place_of(partition, results.items[i])->outside = part;
        offset += type_count(type);
    }
}

static void add_region(const Partition *partition, Graph *g, const Nodes *members)
{
    Inner inner = {.partition = partition, .g = graph_new(g->cx)};
    Nodes results = {0};
    int64_t bytes = 0;
    for (int i = 0; i < members->count; i++) {
        Place *place = place_of(partition, members->items[i]);
        place->inside = copy_covered(&inner, place, place->node);
        if (!place->is_on_host)
            continue;
        graph_add_output(inner.g, "output", place->inside, (Quantization){0});
        list_push(g->cx, &results, place->node);
        bytes += type_bytes(place->node->type);
    }
    g->origin = members->items[0]->origin;
    Node call = {.op = &op_region,
                 .type = results.count == 1 ? results.items[0]->type : TYPE(DTYPE_INT8, bytes),
                 .input_count = inner.given.count,
                 .in = inner.given.items,
                 .attributes = &(Region){partition->device, .graph = inner.g}};
    unpack_results(partition, g, graph_add(g, call), results);
}

/* Building the host's graph. */

static int by_turn(const void *a, const void *b)
{
    const Place *first = *(Place *const *)a, *second = *(Place *const *)b;
    return first->turn != second->turn ? first->turn - second->turn
                                       : first->node->id - second->node->id;
}

/* One that the host computes, or a layer that the device computes alone. */
static void add_single_node(const Partition *partition, Graph *g, Place *place)
{
    Node **in = NEW_ARRAY(g->cx, Node *, count_operands(place));
    for (int i = 0; i < count_operands(place); i++)
        in[i] = place_of(partition, operand_at(place, i))->outside;
    Node call = {.op = &op_region,
                 .type = place->node->type,
                 .input_count = count_operands(place),
                 .attributes = &(Region){partition->device, .match = place->match}};
    g->origin = place->node->origin;
    place->outside = graph_add_like(g, place->match ? &call : place->node, in);
}

static Graph *build_host_graph(const Partition *partition)
{
    const Graph *graph = partition->graph;
    Graph *g = graph_new(graph->cx);
    Place **order = NEW_ARRAY(g->cx, Place *, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++)
        order[id] = &partition->places[id];
    qsort(order, (size_t)graph->nodes.count, sizeof(Place *), by_turn);
    for (int i = 0; i < graph->nodes.count; i++) {
        Place *place = order[i];
        if (place->region && place->region->items[0] == place->node)
            add_region(partition, g, place->region);
        else if (!place->region && place->is_on_host)
            add_single_node(partition, g, place);
    }
    Node **copies = NEW_ARRAY(g->cx, Node *, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++)
        copies[id] = partition->places[id].outside;
    graph_copy_edges(g, graph, copies);
    return g;
}

Graph *partition_graph(const Graph *graph, const Device *device, bool keeps_labels)
{
    Partition partition = {graph, device, NEW_ARRAY(graph->cx, Place, graph->nodes.count)};
    match_live_nodes(&partition);
    if (keeps_labels)
        keep_labels(&partition);
    if (device->keeps_tensors)
        gather_regions(&partition);
    find_host_values(&partition);
    return build_host_graph(&partition);
}
