#include "graph/scope.h"

#include "graph/leaf.h"
#include "graph/varying.h"

const Scope *scope_open(Graph *g, Scope wanted)
{
    wanted.parent = g->open_scope;
    wanted.depth = wanted.parent ? wanted.parent->depth + 1 : 1;
    if (wanted.depth > MAX_NESTING)
        graph_fail(g, "%s are nested too deeply; the limit is %d",
                   wanted.is_side ? "branches" : "loops", MAX_NESTING);
    return g->open_scope = duplicate(g->cx, &wanted, sizeof wanted);
}

bool scope_encloses(const Scope *outer, const Scope *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

const Scope *scope_deeper(const Scope *a, const Scope *b)
{
    return b && (!a || b->depth > a->depth) ? b : a;
}

static const Scope *innermost_side(const Scope *scope)
{
    while (scope && !scope->is_side)
        scope = scope->parent;
    return scope;
}

bool scope_is_in_branch(const Scope *scope)
{
    return innermost_side(scope) != NULL;
}

const Scope *scope_skippable(const Scope *scope)
{
    while (scope && !scope->may_be_skipped)
        scope = scope->parent;
    return scope;
}

/* Whether it may bring a requirement with it, or be safe only where one holds. */
static bool involves_requirements(Context *cx, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (type_varies(node->in[i]->type))
            return true;
    return node->op == &op_learn || (node->binds && node->binds->is_side) ||
           node_symbols(cx, node).count;
}

const Scope *scope_pinning(const Graph *g, const Node *wanted)
{
    const Operator *op = wanted->op;
    const Scope *around = scope_skippable(wanted->binds ? wanted->binds->parent : g->open_scope);
    if (!around || op == &op_input || op == &op_state || op == &op_sizes)
        return NULL;
    if (involves_requirements(g->cx, wanted))
        return around;
    return op->kind == KIND_LEAF ? NULL : innermost_side(around);
}

void scope_place(Node *node, const Scope *pin)
{
    const Scope *deepest = scope_deeper(node->binds, pin);
    node->scope_depths = 0;
    for (; pin; pin = scope_skippable(pin->parent))
        node->scope_depths |= 1U << pin->depth;
    for (int i = 0; i < node->input_count + node->learner_count; i++) {
        node->scope_depths |= node_needed(node, i)->scope_depths;
        deepest = scope_deeper(deepest, node_needed(node, i)->scope);
    }
    if (node->binds) {
        unsigned own = 1U << node->binds->depth;
        node->scope_depths = (node->scope_depths & ~own) | (node->op->ends_scope ? 0 : own);
    }
    while (deepest && !(node->scope_depths >> deepest->depth & 1))
        deepest = deepest->parent;
    node->scope = deepest;
}
