#include "import/carry_plan.h"

#include "graph/uses.h"
#include "op/agree.h"
#include "op/branch.h"
#include "op/join.h"

typedef struct {
    Context *cx;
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

static bool is_length(const Planning *planning, Size size)
{
    const Symbol *symbol = size_as_symbol(planning->cx, size);
    for (int i = 0; i < planning->given.count; i++)
        if (planning->given.items[i] == symbol)
            return false;
    return symbol != NULL;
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
    KeptSize kept = {.carried = {is_length(planning, size) ? CARRIED_LENGTH : CARRIED_SIZE,
                                 size_text(cx, size), type_scalar(DTYPE_INT32),
                                 .capacity = size_bound(size), .starts_at_zero = true},
                     .key = format(cx, "axis %d of %s", axis, tensor->key),
                     .size = size,
                     .next = tensor->output->node->type.dims[axis],
                     .input = tensor->input,
                     .axis = axis};
    list_push(cx, &planning->plan.sizes, duplicate(cx, &kept, sizeof kept));
    return planning->plan.sizes.items[planning->plan.sizes.count - 1];
}

static const Node *without_renaming(const Node *node)
{
    while (node->op == &op_same_size)
        node = node->in[0];
    return node;
}

/* The concatenation that `next` is, if that only adds to the end of the input. */
static const Node *find_join(const Port *input, const Node *next)
{
    next = without_renaming(next);
    bool grows = next->op == &op_concat && without_renaming(next->in[0]) == input->node &&
                 size_varies(input->node->type.dims[concat_axis(next)]);
    return grows ? next : NULL;
}

/* It has no join unless the input is a cache. */
static Growth find_growth(const Planning *planning, const Port *input, const Node *next)
{
    Growth growth = {.joins = {find_join(input, next)}};
    if (next->op == &op_branch_result && planning->uses[next->id].count == 1) {
        growth.choice = next;
        for (int side = false; side <= true; side++) {
            const Node *results = next->in[0]->in[side ? BRANCH_IF_TRUE : BRANCH_IF_FALSE];
            if (!results->input_count)
                return (Growth){0};
            growth.joins[side] = find_join(input, results->in[branch_position(next)]);
        }
    }
    const Node *join = growth.joins[growth.joins[true] != NULL];
    if (!join || (growth.joins[false] && concat_axis(growth.joins[false]) != concat_axis(join)))
        return (Growth){0};
    growth.axis = concat_axis(join);
    return growth;
}

static void keep_tensor(Planning *planning, const Port *input, const Port *output)
{
    Context *cx = planning->cx;
    require_fit(cx, input, output);
    Growth growth = find_growth(planning, input, output->node);
    bool grows = growth.joins[false] || growth.joins[true];
    Type type = input->node->type;
    KeptTensor *tensor = NEW(cx, KeptTensor);
    /* A signature's own name for an input is the one that other signatures have too. */
    *tensor = (KeptTensor){{grows ? CARRIED_CACHE : CARRIED_DENSE, input->name, type,
                            .starts_at_zero = !input->quantization.zero_point},
                           format(cx, "--state %s", input->alias ? input->alias : input->name),
                           input,
                           output,
                           growth};
    for (int axis = 0; axis < type.rank; axis++) {
        if (!size_varies(type.dims[axis]))
            continue;
        const KeptSize *kept = keep_size(planning, tensor, axis);
        bool has_length = kept->carried.kind == CARRIED_LENGTH;
        tensor->carried.size_keys[axis] = kept->key;
        tensor->carried.starts_empty |= has_length;
        tensor->carried.can_be_cut_back |= has_length && grows && axis == growth.axis;
    }
    list_push(cx, &planning->plan.tensors, tensor);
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
            size_always_equal(cx, size_subtract(cx, kept->next, kept->size), growth);
    }
}

CarryPlan carry_plan(const Graph *graph, StatePairs pairs)
{
    Planning planning = {graph->cx, graph_find_uses(graph),
                         .plan.inputs = remaining_inputs(graph, pairs)};
    for (int i = 0; i < planning.plan.inputs.count; i++) {
        Type type = planning.plan.inputs.items[i].node->type;
        for (int axis = 0; axis < type.rank; axis++)
            size_add_symbols(graph->cx, type.dims[axis], &planning.given);
    }
    for (int i = 0; i < pairs.count; i++)
        keep_tensor(&planning, &graph->inputs.items[pairs.items[i].input],
                    &graph->outputs.items[pairs.items[i].output]);
    find_sizes_to_cut_back(graph->cx, &planning.plan);
    return planning.plan;
}

const char *kept_size_option(Context *cx, const KeptSize *kept)
{
    const Symbol *symbol = size_as_symbol(cx, kept->size);
    return symbol && symbol->option ? symbol->option : "--dim";
}
