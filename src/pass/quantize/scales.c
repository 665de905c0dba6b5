/* Gives each int8 tensor its scale and zero point. Tensors that are joined by movement form a group
 * with one scale, which covers only what the group's readers need: the steps of a convolution that
 * is pooled and then rectified are all spent above 0. */
#include <float.h>
#include <math.h>

#include "graph/varying.h"
#include "op/gather.h"
#include "pass/quantize/quantizer.h"

typedef struct {
    int leader; /* a member that is nearer to the one that holds the group's range */
    Interval range;
    bool has_softmax;
    bool is_read; /* of this member */
} Member;

Quantization quantization_for(Interval range)
{
    /* A tensor that was always 0 may not stay so on other data. */
    if (range.high - range.low < 0x1p-100)
        range = (Interval){-1, 1};
    double scale = (float)fmin((range.high - range.low) / UINT8_MAX, FLT_MAX);
    return (Quantization){scale, (int64_t)fmin(round(INT8_MIN - range.low / scale), INT8_MAX)};
}

int8_t quantization_store(Quantization quantization, double real)
{
    double steps = round(real / quantization.scale) + (double)quantization.zero_point;
    return (int8_t)fmax(fmin(steps, INT8_MAX), INT8_MIN);
}

static Member *group_of(Member *members, const Node *node)
{
    int id = node->id;
    while (members[id].leader != id)
        id = members[id].leader = members[members[id].leader].leader;
    return &members[id];
}

static void cover(Member *group, Interval range)
{
    group->range =
        (Interval){fmin(group->range.low, range.low), fmax(group->range.high, range.high)};
}

static void join(Member *group, Member *other)
{
    cover(group, other->range);
    group->has_softmax |= other->has_softmax;
    other->leader = group->leader;
}

static void read_whole(const Quantizer *q, Member *members, const Node *node, bool as_bytes)
{
    members[node->id].is_read = true;
    if (as_bytes || q->units[node->id].form == FORM_BYTES)
        cover(group_of(members, node), quantize_range_of(q, node));
}

static void read_operand(const Quantizer *q, Member *members, const Unit *unit, const Node *operand)
{
    members[operand->id].is_read = true;
    if (unit->kind == UNIT_FUNCTION) {
        cover(group_of(members, operand), unit->domain);
    } else if (!unit_shares_scale(unit) || unit->kind >= UNIT_AVERAGE) {
        read_whole(q, members, operand, true);
    } else if (constant_of(operand) && unit->last->op == &op_gather) {
        /* Calibration may not have picked every row of a table. */
        cover(group_of(members, unit->last), quantize_range_of(q, operand));
    }
    if (unit_shares_scale(unit) && !constant_of(operand))
        join(group_of(members, unit->last), group_of(members, operand));
}

static void note_reads(const Quantizer *q, Member *members, const Node *node)
{
    const Unit *unit = &q->units[node->id];
    int operands = unit->form == FORM_FLOAT || !node->input_count ? 0 : unit->operand_count;
    for (int i = 0; i < operands; i++)
        read_operand(q, members, unit, unit->operands[i]);
    if (!operands || unit_shares_scale(unit))
        for (int i = operands; i < node->input_count; i++)
            read_whole(q, members, node->in[i], false);
    group_of(members, node)->has_softmax |= operands && unit->kind == UNIT_SOFTMAX;
}

void quantize_settle_scales(Quantizer *q)
{
    const Graph *graph = q->source;
    Member *members = NEW_ARRAY(q->cx, Member, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++)
        members[id].leader = id;
    for (int i = 0; i < graph->outputs.count; i++)
        read_whole(q, members, graph->outputs.items[i].node, q->integer_edges);
    for (int i = 0; i < graph->states.count; i++)
        read_whole(q, members, graph->states.items[i].next, false);
    for (int id = graph->nodes.count - 1; id >= 0; id--)
        if (members[id].is_read || (q->live[id] && graph->nodes.items[id]->op == &op_learn))
            note_reads(q, members, graph->nodes.items[id]);

    for (int id = 0; id < graph->nodes.count; id++) {
        const Member *group = group_of(members, graph->nodes.items[id]);
        bool fixed = group->has_softmax && group->range.low >= 0 && group->range.high <= 1;
        q->units[id].quantization = fixed ? SOFTMAX_RESULT : quantization_for(group->range);
    }
}
