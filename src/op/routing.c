#include "op/routing.h"

#include "op/branch.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/selection.h"
#include "op/view.h"

/* One expert's turn to add to the sums. */
typedef struct {
    Graph *g;
    const Routing *routing;
    int64_t expert;
    Node *rows, *sums;
    Node *is_chosen, *shares; /* [rows, 1] */
} Turn;

static Node *contribution(const Turn *turn, Node *rows, Node *shares)
{
    return build_multiply(turn->g, turn->routing->build(turn->routing->owner, turn->expert, rows),
                          shares);
}

/* The expert gets only its own rows, as one matrix whose height each run learns. */
static Node *on_chosen_rows(const Turn *turn)
{
    Graph *g = turn->g;
    Selection chosen = build_true_positions(g, turn->is_chosen);
    Size count = graph_learn_size(
        g, chosen.count, format(g->cx, "expert.%zu", g->learners.count + 1),
        (Range){0, type_count(turn->is_chosen->type)}, "an expert has too many rows");
    Node *own = build_slice_axis(g, chosen.items, 0, 0, 1, count);
    Node *rows = build_take(g, turn->rows, own, 0);
    Node *terms = contribution(turn, rows, build_take(g, turn->shares, own, 0));
    return build_scatter(g, turn->sums, indices_take(g, turn->sums->type, own, 0, 0), terms,
                         SCALAR_ADD);
}

static SideResults build_side(void *owner, bool is_needed)
{
    const Turn *turn = owner;
    Graph *g = turn->g;
    Node *sums = turn->sums;
    if (is_needed)
        sums = build_select(g, turn->is_chosen,
                            build_add(g, sums, contribution(turn, turn->rows, turn->shares)), sums);
    return (SideResults){duplicate(g->cx, &sums, sizeof(Node *)), 1};
}

/* The expert gets all rows if any has chosen it, so no size varies. */
static Node *on_all_rows(Turn *turn)
{
    Node *is_needed = build_reduce(turn->g, turn->is_chosen, SCALAR_OR, 1);
    if (constant_of(is_needed))
        return build_side(turn, constant_equals(is_needed, 1)).items[0];
    Branch branch = branch_begin(turn->g, is_needed, build_side, turn);
    return branch_end(&branch).items[0];
}

Node *build_routed(Graph *g, Node *rows, Node *choices, Node *shares, const Routing *routing)
{
    Type type = type_checked(g->cx, g->origin, rows->type.dtype, 2,
                             (Size[]){rows->type.dims[0], routing->width});
    Node *zero = build_like(g, rows, 0);
    Turn turn = {g, routing, .rows = rows, .sums = build_broadcast(g, zero, type)};
    bool selects = type.dims[0] != 1 && !g->computes_both_sides;
    for (; turn.expert < routing->experts && type_count(type); turn.expert++) {
        Node *is_picked = build_with(g, SCALAR_EQUAL, choices, (double)turn.expert);
        turn.is_chosen = build_reduce(g, is_picked, SCALAR_OR, 1U << 1);
        turn.shares =
            build_reduce(g, build_select(g, is_picked, shares, zero), SCALAR_ADD, 1U << 1);
        turn.sums = selects ? on_chosen_rows(&turn) : on_all_rows(&turn);
    }
    return turn.sums;
}
