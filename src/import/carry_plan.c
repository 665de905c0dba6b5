#include "import/carry_plan.h"

#include "graph/uses.h"
#include "op/agree.h"
#include "op/branch.h"
#include "op/join.h"

typedef struct {
    Context *cx;
    const Graph *graph;
    const Uses *uses;
    CarryPlan plan;
    Symbols given; /* by the inputs that remain */
} Planning;

static Ports remaining_inputs(const Graph *graph, StatePairs pairs)
{
    Ports inputs = {0};
    for (int i = 0, pair = 0; i < graph->inputs.count; i++)
        if (pair < pairs.count && pairs.items[pair].input == i)
            pair++;
        else
            list_push(graph->cx, &inputs, graph->inputs.items[i]);
    return inputs;
}

static _Noreturn void refuse_pair(Context *cx, const Port *input, const Port *output,
                                  const char *remedy)
{
    fail_at(cx, input->node->origin,
            "it is %s, so its next value cannot be '%s', which is %s\n"
            "  help: %s",
            type_text(cx, input->node->type), printable(cx, output->name),
            type_text(cx, output->node->type), remedy);
}

static void require_fit(Context *cx, const Port *input, const Port *output)
{
    Type now = input->node->type, next = output->node->type;
    if (now.dtype != next.dtype || now.rank != next.rank)
        refuse_pair(cx, input, output, "--state pairs tensors of one element type and rank");
    for (int axis = 0; axis < now.rank; axis++) {
        Range range = size_range(cx, next.dims[axis]);
        if (size_varies(now.dims[axis]) && range.low > size_bound(now.dims[axis]))
            refuse_pair(cx, input, output,
                        format(cx, "raise the bound of axis %d, with --dim or --shape", axis));
        if (!size_varies(now.dims[axis]) &&
            (now.dims[axis] < range.low || now.dims[axis] > range.high))
            refuse_pair(cx, input, output,
                        format(cx,
                               "check the pair, or if axis %d grows, give it bounds instead of "
                               "one size, as in --dim NAME=0..1024",
                               axis));
    }
}

static bool is_given(const Planning *planning, Size size)
{
    Symbols symbols = {0};
    for (int i = 0; i < planning->given.count; i++)
        list_push(planning->cx, &symbols, planning->given.items[i]);
    size_add_symbols(planning->cx, size, &symbols);
    return symbols.count == planning->given.count;
}

/* Exporters often leave the batch of a state unnamed, and only its use shows what it is. */
static bool find_given_size(const Planning *planning, KeptSize *kept)
{
    for (int i = 0; i < planning->graph->requirements.count; i++) {
        const Requirement *requirement = &planning->graph->requirements.items[i];
        bool is_left = requirement->left == kept->size;
        kept->given = is_left ? requirement->right : requirement->left;
        if (requirement->is_equality && !requirement->scope &&
            (is_left || requirement->right == kept->size) && is_given(planning, kept->given))
            return true;
    }
    for (int i = 0; i < planning->given.count; i++) {
        kept->given = planning->given.items[i]->size;
        if (is_broadcast_of(planning->graph, kept->next, kept->size) &&
            is_broadcast_of(planning->graph, kept->next, kept->given))
            return true;
    }
    return false;
}

static CarriedKind settle_kind(const Planning *planning, const KeptTensor *tensor, KeptSize *kept)
{
    Context *cx = planning->cx;
    if (!size_as_symbol(cx, kept->size) || is_given(planning, kept->size))
        return CARRIED_SIZE;
    const Change *changes = tensor->growth.changes;
    bool grows = (changes[false].join || changes[true].join) && kept->axis == tensor->growth.axis;
    kept->follows = !grows && find_given_size(planning, kept);
    if (!kept->follows && kept->next == kept->size)
        fail_at(cx, kept->input->node->origin,
                "it would always be empty: axis %d is 0 after a reset, and no run changes that\n"
                "  help: give that axis one size, with --dim or --shape",
                kept->axis);
    return kept->follows ? CARRIED_SIZE : CARRIED_LENGTH;
}

const KeptSize *kept_size_find(const CarryPlan *plan, Size size)
{
    for (int i = 0; i < plan->sizes.count; i++)
        if (plan->sizes.items[i]->size == size)
            return plan->sizes.items[i];
    return NULL;
}

static const KeptSize *keep_size(Planning *planning, const KeptTensor *tensor, int axis)
{
    Context *cx = planning->cx;
    Size size = tensor->input->node->type.dims[axis];
    const KeptSize *known = kept_size_find(&planning->plan, size);
    if (known)
        return known;
    KeptSize kept = {.carried = {.name = size_text(cx, size),
                                 .type = type_scalar(DTYPE_INT32),
                                 .capacity = size_bound(size),
                                 .starts_at_zero = true},
                     .key = format(cx, "axis %d of %s", axis, tensor->key),
                     .size = size,
                     .next = tensor->output->node->type.dims[axis],
                     .input = tensor->input,
                     .axis = axis};
    kept.carried.kind = settle_kind(planning, tensor, &kept);
    list_push(cx, &planning->plan.sizes, duplicate(cx, &kept, sizeof kept));
    return planning->plan.sizes.items[planning->plan.sizes.count - 1];
}

static const Node *without_renaming(const Node *node)
{
    while (node->op == &op_same_size)
        node = node->in[0];
    return node;
}

static Change find_change(const Port *input, const Node *next)
{
    next = without_renaming(next);
    bool grows = next->op == &op_concat && without_renaming(next->in[0]) == input->node &&
                 size_varies(input->node->type.dims[concat_axis(next)]);
    return (Change){.join = grows ? next : NULL, .keeps = next == input->node};
}

/* That of the concatenations. A state that one side keeps takes the last that varies, or else its
 * first, so that this side can give an empty piece. -1 if the state is to be copied whole. */
static int growing_axis(const Port *input, const Change *changes)
{
    const Node *join = changes[changes[true].join != NULL].join;
    if (join)
        return concat_axis(join) == concat_axis(changes[changes[false].join == NULL].join)
                   ? concat_axis(join)
                   : -1;
    if (!changes[false].keeps && !changes[true].keeps)
        return -1;
    Type type = input->node->type;
    for (int axis = type.rank - 1; axis >= 0; axis--)
        if (size_varies(type.dims[axis]))
            return axis;
    /* Only a whole copy converts a quantised output to the scale of its input. */
    return type.rank > 0 && input->quantization.scale == 0 ? 0 : -1;
}

static Growth find_growth_in_branch(Context *cx, const Port *input, const Node *choice)
{
    Growth growth = {.choice = choice};
    const Node *values[2];
    for (int side = false; side <= true; side++) {
        const Node *results = choice->in[0]->in[side ? BRANCH_IF_TRUE : BRANCH_IF_FALSE];
        if (!results->input_count)
            return (Growth){0};
        values[side] = results->in[branch_position(choice)];
        growth.changes[side] = find_change(input, values[side]);
    }
    growth.axis = growing_axis(input, growth.changes);
    growth.in_place = growth.axis >= 0;
    for (int side = false; growth.in_place && side <= true; side++) {
        Change *change = &growth.changes[side];
        Size before = change->join ? change->join->in[0]->type.dims[growth.axis] : 0;
        Size after = (change->join ? change->join : values[side])->type.dims[growth.axis];
        change->piece = change->keeps ? 0 : size_subtract(cx, after, before);
    }
    return growth.in_place ? growth : (Growth){0};
}

static Growth find_growth(const Planning *planning, const Port *input, const Node *next)
{
    if (next->op == &op_branch_result && planning->uses[next->id].count == 1)
        return find_growth_in_branch(planning->cx, input, next);
    Change change = find_change(input, next);
    return change.join ? (Growth){true, concat_axis(change.join), .changes = {change}}
                       : (Growth){0};
}

static void keep_tensor(Planning *planning, const Port *input, const Port *output)
{
    Context *cx = planning->cx;
    require_fit(cx, input, output);
    Growth growth = find_growth(planning, input, output->node);
    Type type = input->node->type;
    KeptTensor *tensor = NEW(cx, KeptTensor);
    bool zero_may_change = cx->replaces_weights && input->quantization.scale != 0;
    /* A signature's own name for an input is the one that other signatures have too. */
    *tensor = (KeptTensor){{growth.in_place ? CARRIED_CACHE : CARRIED_DENSE, input->name, type,
                            .starts_at_zero = !input->quantization.zero_point && !zero_may_change},
                           format(cx, "--state %s", input->alias ? input->alias : input->name),
                           input,
                           output,
                           growth};
    for (int axis = 0; axis < type.rank; axis++) {
        if (!size_varies(type.dims[axis]))
            continue;
        const KeptSize *kept = keep_size(planning, tensor, axis);
        tensor->carried.size_keys[axis] = kept->key;
        tensor->carried.starts_empty |= kept->carried.kind == CARRIED_LENGTH;
    }
    list_push(cx, &planning->plan.tensors, tensor);
}

static bool grows_along_length(const CarryPlan *plan, const KeptTensor *tensor)
{
    const Growth *growth = &tensor->growth;
    return (growth->changes[false].join || growth->changes[true].join) &&
           kept_size_find(plan, tensor->carried.type.dims[growth->axis])->carried.kind ==
               CARRIED_LENGTH;
}

/* Whether `kept` stays as it is for as long as `cache` grows, as an encoder's keys do. */
static bool stays_beside(const Growth *kept, const Growth *cache)
{
    bool stays = kept->choice && cache->choice && kept->choice->in[0] == cache->choice->in[0];
    for (int side = false; side <= true; side++)
        stays &=
            kept->changes[side].keeps || !(cache->changes[side].join || cache->changes[side].keeps);
    return stays;
}

static void find_tensors_to_cut_back(const CarryPlan *plan)
{
    for (int i = 0; i < plan->tensors.count; i++) {
        const KeptTensor *cache = plan->tensors.items[i];
        for (int j = 0; j < plan->tensors.count && grows_along_length(plan, cache); j++) {
            KeptTensor *other = plan->tensors.items[j];
            other->carried.can_be_cut_back |=
                other == cache ||
                (!other->carried.starts_empty && stays_beside(&other->growth, &cache->growth));
        }
    }
}

/* One number can only stand for lengths that grow alike. */
static void find_sizes_to_cut_back(Context *cx, const CarryPlan *plan)
{
    const KeptSize *first = NULL;
    for (int i = 0; i < plan->sizes.count; i++) {
        KeptSize *kept = plan->sizes.items[i];
        bool is_length = kept->carried.kind == CARRIED_LENGTH;
        first = is_length && !first ? kept : first;
        Size growth = is_length ? size_subtract(cx, first->next, first->size) : 0;
        kept->carried.can_be_cut_back =
            kept->follows ||
            size_always_equal(cx, size_subtract(cx, kept->next, kept->size), growth);
    }
}

CarryPlan carry_plan(const Graph *graph, StatePairs pairs)
{
    Planning planning = {graph->cx, graph, graph_find_uses(graph),
                         .plan.inputs = remaining_inputs(graph, pairs)};
    for (int i = 0; i < planning.plan.inputs.count; i++) {
        Type type = planning.plan.inputs.items[i].node->type;
        for (int axis = 0; axis < type.rank; axis++)
            size_add_symbols(graph->cx, type.dims[axis], &planning.given);
    }
    for (int i = 0; i < pairs.count; i++)
        keep_tensor(&planning, &graph->inputs.items[pairs.items[i].input],
                    &graph->outputs.items[pairs.items[i].output]);
    find_tensors_to_cut_back(&planning.plan);
    find_sizes_to_cut_back(graph->cx, &planning.plan);
    return planning.plan;
}

const char *kept_size_option(Context *cx, const KeptSize *kept)
{
    const Symbol *symbol = size_as_symbol(cx, kept->size);
    return symbol && symbol->option ? symbol->option : "--dim";
}
