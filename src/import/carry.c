/* A cache becomes a state with room for its largest size, and the model reads the filled part:
 *
 *   length  = state                  past    = cache[..., :length, :]
 *   cache'  = append(cache, new)     present = cache'[..., :length + count, :]
 *
 * An append writes beyond the length, and lengths change only once a run has passed every check.
 * So a run that fails leaves the state as it was. */
#include "import/carry.h"

#include <inttypes.h>

#include "base/integer.h"
#include "graph/rewrite.h"
#include "import/carry_plan.h"
#include "op/agree.h"
#include "op/append.h"
#include "op/branch.h"
#include "op/join.h"
#include "op/map.h"
#include "op/quantize.h"
#include "op/view.h"

typedef struct {
    Node *added[2];      /* by side */
    int length_position; /* among the results of a branch */
} Pieces;

typedef struct {
    CarryPlan plan;
    Pieces *pieces;     /* by tensor */
    int first;          /* the position of the first new state; the sizes come before the tensors */
    LIST(State) states; /* the new ones */
} Carrying;

/* Requirements */

static const char *full_cause(Context *cx, const KeptSize *kept)
{
    return format(cx, "the state is full: it holds %" PRId64 " along axis %d; %s sets that",
                  kept->carried.capacity, kept->axis, kept_size_option(cx, kept));
}

/* An input whose size is the next length, as a mask's is, may have bounded that already. */
static void require_room(Graph *source, const KeptSize *kept, Size next, const Scope *scope)
{
    Context *cx = source->cx;
    Requirement room = {
        next,           kept->carried.capacity,        .of_state = true,
        .scope = scope, .cause = full_cause(cx, kept), .origin = kept->input->node->origin};
    for (int i = 0; i < source->requirements.count; i++) {
        Requirement *other = &source->requirements.items[i];
        if (other->is_equality || size_varies(other->right) || other->right > room.right ||
            !size_always_equal(cx, other->left, room.left))
            continue;
        other->of_state = true;
        if (other->right == room.right) {
            other->cause = room.cause;
            other->origin = room.origin;
        }
    }
    list_push(cx, &source->requirements, room);
}

static void require_all_room(Graph *source, const CarryPlan *plan)
{
    for (int i = 0; i < plan->sizes.count; i++)
        require_room(source, plan->sizes.items[i], plan->sizes.items[i]->next, NULL);
    for (int i = 0; i < plan->tensors.count; i++) {
        const KeptTensor *tensor = plan->tensors.items[i];
        int axis = tensor->growth.axis;
        for (int side = false; side <= true; side++) {
            const Node *join = tensor->growth.changes[side].join;
            if (join)
                require_room(source, kept_size_find(plan, tensor->carried.type.dims[axis]),
                             join->type.dims[axis], join->scope);
        }
    }
}

static void require_next_shape(Graph *g, const CarryPlan *plan, const KeptTensor *tensor)
{
    Type now = tensor->carried.type, next = tensor->output->node->type;
    for (int axis = 0; axis < now.rank; axis++) {
        const KeptSize *kept = kept_size_find(plan, now.dims[axis]);
        Size wanted = kept ? kept->next : now.dims[axis];
        graph_require_equal(g, next.dims[axis], wanted,
                            format(g->cx, "along axis %d, its next value has the size %s, not %s",
                                   axis, size_text(g->cx, next.dims[axis]),
                                   size_text(g->cx, wanted)));
    }
}

/* States */

static Node *add_state(Graph *g, Carrying *carrying, const Carried *carried, const char *key,
                       Type room, int64_t zero)
{
    Node *node = build_carried(g, carrying->first + carrying->states.count, room, carried);
    Node *initial = build_filled(g, node->type, value_of_integer(room.dtype, zero));
    list_push(g->cx, &carrying->states, (State){carried->name, node, initial, node, key});
    return node;
}

/* The symbol is that of the input which the state replaces. */
static void learn_length(Graph *g, Node *length, Learning learning)
{
    graph_add(g, (Node){.op = &op_learn,
                        .type = TYPE(DTYPE_BOOL, 0),
                        .input_count = 1,
                        .in = &length,
                        .attributes = &learning});
}

static void add_size_state(Graph *g, Carrying *carrying, const KeptSize *kept)
{
    static const char damaged[] = "the state is damaged, or was never reset";
    Context *cx = g->cx;
    g->origin = kept->input->node->origin;
    Node *node = add_state(g, carrying, &kept->carried, kept->key, kept->carried.type, 0);
    if (kept->carried.kind == CARRIED_LENGTH) {
        learn_length(g, node, (Learning){kept->size, damaged});
        return;
    }
    if (kept->follows)
        learn_length(
            g, build_size(g, DTYPE_INT32, kept->given),
            (Learning){kept->size,
                       format(cx, "axis %d has no room for the size %s; %s sets that", kept->axis,
                              size_text(cx, kept->given), kept_size_option(cx, kept))});
    Size held = graph_learn_size(g, node, format(cx, "kept_%s", kept->carried.name),
                                 (Range){0, kept->carried.capacity + 1}, damaged);
    Size fits = size_add(cx, size_is_equal(cx, held, 0),
                         size_is_equal(cx, held, size_add(cx, kept->size, 1)));
    graph_require_at_most(g, 1, fits,
                          format(cx,
                                 "the inputs give '%s' another size than the state has; "
                                 "reset the state to change it",
                                 kept->carried.name));
}

static Type room_for(const Carried *carried)
{
    if (carried->kind == CARRIED_DENSE && type_varies(carried->type))
        return TYPE(carried->type.dtype, type_count(carried->type));
    return type_at_bounds(carried->type);
}

static void add_states(Graph *g, Carrying *carrying)
{
    for (int i = 0; i < carrying->plan.sizes.count; i++)
        add_size_state(g, carrying, carrying->plan.sizes.items[i]);
    for (int i = 0; i < carrying->plan.tensors.count; i++) {
        const KeptTensor *tensor = carrying->plan.tensors.items[i];
        g->origin = tensor->input->node->origin;
        add_state(g, carrying, &tensor->carried, tensor->key, room_for(&tensor->carried),
                  tensor->input->quantization.zero_point);
    }
}

static State *state_of_tensor(const Carrying *carrying, int position)
{
    return &carrying->states.items[carrying->plan.sizes.count + position];
}

/* Reading and growing */

static Node *filled_part(Graph *g, Node *room, Type type)
{
    Slice corner = {0};
    for (int axis = 0; axis < type.rank; axis++)
        corner.step[axis] = 1;
    return build_slice(g, room, corner, type);
}

static Node *read_state(Graph *g, Node *state)
{
    const Carried *carried = carried_of(state);
    if (carried->kind == CARRIED_CACHE || !type_varies(carried->type))
        return filled_part(g, state, carried->type);
    Type flat = TYPE(carried->type.dtype, type_elements(g->cx, carried->type));
    return build_reshape(g, filled_part(g, state, flat), carried->type);
}

static Node *grow_cache(Graph *g, Carrying *carrying, int position, int side, Node *const *copies)
{
    const Growth *growth = &carrying->plan.tensors.items[position]->growth;
    const Node *join = growth->changes[side].join;
    int axis = growth->axis, count = join->input_count - 1;
    Node **parts = NEW_ARRAY(g->cx, Node *, count);
    for (int i = 0; i < count; i++)
        parts[i] = copies[join->in[1 + i]->id];
    State *state = state_of_tensor(carrying, position);
    g->open_scope = join->scope;
    Node *added = carrying->pieces[position].added[side] = build_concat(g, parts, count, axis);
    state->next = build_append(g, state->node, added, axis, join->in[0]->type.dims[axis]);
    Node *grown = filled_part(g, state->next, join->type);
    g->open_scope = NULL;
    return grown;
}

/* Branches. A side gives only the piece that ends the next value, and that piece's length. It is
 * what the side added, or all if it replaces the cache. The piece is written when the run can no
 * longer fail. */

/* The first tensor whose piece has the same length, on both sides of the same branch. */
static int first_with_like_piece(const CarryPlan *plan, const Growth *growth)
{
    for (int i = 0;; i++) {
        const Growth *other = &plan->tensors.items[i]->growth;
        if (other->choice && other->choice->in[0] == growth->choice->in[0] &&
            other->changes[false].piece == growth->changes[false].piece &&
            other->changes[true].piece == growth->changes[true].piece)
            return i;
    }
}

static Node *give_pieces(Graph *g, Carrying *carrying, const Node *results, Node *const *copies)
{
    Node wider = *results;
    Node **in = NEW_ARRAY(g->cx, Node *, results->input_count + carrying->plan.tensors.count);
    for (int i = 0; i < results->input_count; i++)
        in[i] = copies[results->in[i]->id];
    for (int i = 0; i < carrying->plan.tensors.count; i++) {
        const Growth *growth = &carrying->plan.tensors.items[i]->growth;
        Node *const *sides = growth->choice ? growth->choice->in[0]->in : NULL;
        if (!sides || (results != sides[BRANCH_IF_TRUE] && results != sides[BRANCH_IF_FALSE]))
            continue;
        int side = results == sides[BRANCH_IF_TRUE];
        Node **piece = &in[branch_position(growth->choice)];
        if (growth->changes[side].join)
            *piece = carrying->pieces[i].added[side];
        else if (growth->changes[side].keeps)
            *piece = build_slice_axis(g, *piece, growth->axis, 0, 1, 0);
        int first = first_with_like_piece(&carrying->plan, growth);
        carrying->pieces[i].length_position =
            first < i ? carrying->pieces[first].length_position : wider.input_count;
        if (first == i)
            in[wider.input_count++] = build_size(g, DTYPE_INT32, growth->changes[side].piece);
    }
    return graph_add_like(g, &wider, in);
}

static Node *take_piece(Graph *g, const Growth *growth, const Pieces *pieces, Node *const *copies)
{
    Node piece = *growth->choice, length = piece;
    Node *branch = copies[piece.in[0]->id];
    length.type = type_scalar(DTYPE_INT32);
    length.attributes = &pieces->length_position;
    Range range = {0, larger(size_bound(growth->changes[false].piece),
                             size_bound(growth->changes[true].piece))};
    piece.type.dims[growth->axis] =
        graph_learn_size(g, graph_add_like(g, &length, &branch), "added", range,
                         "a size of its result is out of range");
    return graph_add_like(g, &piece, &branch);
}

static Node *replace_for_tensor(Graph *g, Carrying *carrying, int position, const Node *node,
                                Node *const *copies)
{
    const KeptTensor *tensor = carrying->plan.tensors.items[position];
    if (node == tensor->input->node)
        return read_state(g, state_of_tensor(carrying, position)->node);
    for (int side = false; side <= true; side++)
        if (node == tensor->growth.changes[side].join)
            return grow_cache(g, carrying, position, side, copies);
    if (node == tensor->growth.choice)
        return take_piece(g, &tensor->growth, &carrying->pieces[position], copies);
    return NULL;
}

static Node *replace_node(Graph *g, const Node *node, Node *const *copies, void *data)
{
    Carrying *carrying = data;
    if (!carrying->states.count)
        add_states(g, carrying);
    g->origin = node->origin;
    for (int i = 0; i < carrying->plan.tensors.count; i++) {
        Node *replaced = replace_for_tensor(g, carrying, i, node, copies);
        if (replaced)
            return replaced;
    }
    if (node->op == &op_side)
        return give_pieces(g, carrying, node, copies);
    /* The inputs that remain move up. */
    return node->op == &op_input ? build_input(g, NULL, node->type, (Quantization){0}) : NULL;
}

/* Next values */

/* A converter chooses the scales of an input and an output apart from each other. */
static Node *in_scale_of_input(Graph *g, const KeptTensor *tensor, Node *value)
{
    Quantization from = tensor->output->quantization, to = tensor->input->quantization;
    if (from.scale == 0 || to.scale == 0 ||
        (from.scale == to.scale && from.zero_point == to.zero_point))
        return value;
    DType dtype = value->type.dtype;
    Node *real = build_dequantize(g, value, build_real(g, DTYPE_FLOAT32, from.scale),
                                  build_integer(g, dtype, from.zero_point));
    return build_quantize(g, real, build_real(g, DTYPE_FLOAT32, to.scale),
                          build_integer(g, dtype, to.zero_point), SCALAR_ROUND_AWAY);
}

static void finish_tensor(Graph *g, const Carrying *carrying, int position, Node *value)
{
    const KeptTensor *tensor = carrying->plan.tensors.items[position];
    State *state = state_of_tensor(carrying, position);
    g->origin = tensor->input->node->origin;
    require_next_shape(g, &carrying->plan, tensor);
    if (tensor->growth.choice) {
        int axis = tensor->growth.axis;
        Size start =
            size_subtract(g->cx, tensor->growth.choice->type.dims[axis], value->type.dims[axis]);
        state->next = build_late_append(g, state->node, value, axis, start);
    }
    if (tensor->growth.in_place)
        return;
    value = in_scale_of_input(g, tensor, value);
    state->next = type_varies(tensor->carried.type) ? build_along_axis(g, value, 1, 0)
                                                    : build_same_shape(g, value, state->node->type);
}

static void finish_states(Graph *g, Carrying *carrying, StatePairs pairs)
{
    for (int i = 0; i < carrying->plan.sizes.count; i++) {
        const KeptSize *kept = carrying->plan.sizes.items[i];
        g->origin = kept->input->node->origin;
        carrying->states.items[i].next = build_size(
            g, DTYPE_INT32, size_add(g->cx, kept->next, kept->carried.kind == CARRIED_SIZE));
    }
    for (int i = 0; i < pairs.count; i++) {
        Port *output = &g->outputs.items[pairs.items[i].output];
        finish_tensor(g, carrying, i, output->node);
        output->node = NULL;
    }
    int kept = 0;
    for (int i = 0; i < g->outputs.count; i++)
        if (g->outputs.items[i].node)
            g->outputs.items[kept++] = g->outputs.items[i];
    g->outputs.count = kept;
    for (int i = 0; i < carrying->states.count; i++)
        list_push(g->cx, &g->states, carrying->states.items[i]);
}

/* The result of a branch becomes a piece of what it was. */
static Ports labels_that_stay(const Graph *graph, const CarryPlan *plan)
{
    Ports labels = {0};
    for (int i = 0; i < graph->labels.count; i++) {
        bool stays = true;
        for (int j = 0; j < plan->tensors.count; j++)
            stays &= graph->labels.items[i].node != plan->tensors.items[j]->growth.choice;
        if (stays)
            list_push(graph->cx, &labels, graph->labels.items[i]);
    }
    return labels;
}

Graph *carry_states(Graph *imported, const ImportRequest *request)
{
    StatePairs pairs = state_pairs_find(imported, request);
    if (!pairs.count)
        return imported;
    Carrying carrying = {carry_plan(imported, pairs), NEW_ARRAY(imported->cx, Pieces, pairs.count),
                         .first = imported->states.count};
    Graph source = *imported;
    source.inputs = carrying.plan.inputs;
    source.labels = labels_that_stay(imported, &carrying.plan);
    require_all_room(&source, &carrying.plan);
    Graph *g = graph_replace(&source, replace_node, &carrying);
    finish_states(g, &carrying, pairs);
    return g;
}
