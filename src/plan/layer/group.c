#include "plan/layer/group.h"

#include <stdlib.h>
#include <string.h>

#include "graph/leaf.h"
#include "op/block_product.h"
#include "op/map.h"
#include "op/quantize.h"

typedef struct {
    const Planner *planner;
    Group group;
    Table members; /* by node id */
} Collector;

static void collect(Collector *collector, const Node *node, bool shifted, bool computed)
{
    Context *cx = collector->planner->cx;
    Member *member = table_get(&collector->members, &node->id, sizeof node->id);
    if (member && (member->shifted || !shifted))
        return;
    if (!member) {
        member = NEW(cx, Member);
        table_put(cx, &collector->members, &node->id, sizeof node->id, member);
        if (computed)
            list_push(cx, &collector->group.computed, member);
        else
            list_push(cx, &collector->group.read, member);
    }
    *member = (Member){node, shifted};
    for (int i = 0; computed && i < node->input_count; i++)
        collect(collector, node->in[i], shifted || node->op->access(node, i) != ACCESS_ALIGNED,
                !planner_is_stored(collector->planner, node->in[i]));
}

Group group_collect(const Planner *planner, const Node *root, bool computes_root)
{
    Collector collector = {.planner = planner};
    collect(&collector, root, false, computes_root || !planner_is_stored(planner, root));
    return collector.group;
}

static bool runs_on(const Group *group, int outer, int inner)
{
    for (int i = 0; i < group->read.count; i++) {
        const Node *node = group->read.items[i]->node;
        Type type = constant_of(node) ? tensor_distinct(constant_of(node)).type : node->type;
        if ((type.dims[outer] == 1) != (type.dims[inner] == 1))
            return false;
    }
    return true;
}

AxisSet group_loop_starts(Context *cx, const Group *group, Type result, Layout layout)
{
    bool elementwise = true;
    for (int i = 0; i < group->computed.count; i++)
        elementwise &= group->computed.items[i]->node->op->kind == KIND_ELEMENTWISE;
    AxisSet starts = 0;
    for (int axis = 0, outer = -1; axis < result.rank; axis++) {
        if (result.dims[axis] == 1)
            continue;
        if (outer < 0 || !elementwise || !runs_on(group, outer, axis) ||
            layout.strides[outer] != size_multiply(cx, layout.strides[axis], result.dims[axis]))
            starts |= 1U << axis;
        outer = axis;
    }
    return starts;
}

typedef LIST(const Origin *) Origins;

static void describe_weights(Context *cx, const Node *node, Layer *layer)
{
    for (int i = 0; i < node->input_count; i++) {
        const Origin *origin = node->in[i]->origin;
        if (constant_of(node->in[i]) && origin && !origin->operator_name && origin->name[0])
            list_push(cx, &layer->tensors, origin->name);
    }
    if (!reads_block_matrix(node))
        return;
    BlockMatrix matrix = block_matrix_of(node);
    bool has_codes = matrix.format.bits != HALF_BITS;
    layer->weight_dtype = has_codes ? format(cx, "int%d", (int)matrix.format.bits)
                                    : dtype_name(matrix.codes->type.dtype);
    layer->weight_block = has_codes && block_count(matrix.format) > 1 ? matrix.format.block : 0;
}

static void describe_origin(Context *cx, const Origin *origin, Layer *layer)
{
    list_push(cx, &layer->operators, origin->operator_name);
    list_push(cx, &layer->nodes, origin->name);
    if (origin->result)
        list_push(cx, &layer->tensors, origin->result);
}

static void describe_node(Context *cx, const Node *node, Layer *layer, Origins *origins)
{
    if (node->op->macs) {
        layer->macs += node->op->macs(node);
        layer->product = node;
    }
    describe_weights(cx, node, layer);
    for (const Origin *origin = node->origin; origin; origin = origin->absorbed)
        if (origin->operator_name)
            list_push(cx, origins, origin);
}

static int compare_sequence(const void *a, const void *b)
{
    const Origin *first = *(const Origin *const *)a, *second = *(const Origin *const *)b;
    if (first->sequence != second->sequence)
        return first->sequence < second->sequence ? -1 : 1;
    int order = strcmp(first->operator_name, second->operator_name);
    return order ? order : strcmp(first->name, second->name);
}

void group_describe(Context *cx, const Group *group, const Match *match, Layer *layer)
{
    Origins origins = {0};
    const Node *chief = match ? match->anchor : NULL;
    for (int i = 0; match && i < match->covered.count; i++)
        describe_node(cx, match->covered.items[i], layer, &origins);
    for (int i = 0; i < group->computed.count; i++) {
        const Node *node = group->computed.items[i]->node;
        describe_node(cx, node, layer, &origins);
        if (!chief || (!match && node->op->kind == KIND_ANCHOR))
            chief = node;
    }
    if (origins.count)
        qsort(origins.items, (size_t)origins.count, sizeof(Origin *), compare_sequence);
    for (int i = 0; i < origins.count; i++)
        if (i == 0 || compare_sequence(&origins.items[i - 1], &origins.items[i]))
            describe_origin(cx, origins.items[i], layer);

    layer->kernel =
        match ? match->kernel->name : format(cx, "loops:%s", chief ? chief->op->name : "copy");
    chief = chief ? chief : group->read.items[0]->node;
    layer->name = chief->origin ? chief->origin->name : chief->op->name;
}

Use group_use(const Group *group, const Node *operand)
{
    if (!constant_of(operand))
        return USE_ACTIVATION;
    for (int i = 0; i < group->computed.count; i++) {
        const Node *node = group->computed.items[i]->node;
        if (node->input_count < 2 || node->in[0] == operand || !constant_is_per_channel(operand) ||
            (node->in[1] != operand && node->in[node->input_count - 1] != operand))
            continue;
        if (map_is(node, SCALAR_ADD))
            return USE_BIAS;
        if (map_is(node, SCALAR_MULTIPLY) || node->op == &op_requantize ||
            node->op == &op_requantize_once)
            return USE_SCALE;
    }
    return USE_WEIGHTS;
}
