#include "graph/varying.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "graph/leaf.h"
#include "graph/lower.h"
#include "graph/scope.h"

/* Sizes as a tensor */

const Size *sizes_of(const Node *node)
{
    return node->op == &op_sizes ? node->attributes : NULL;
}

static Expr *listed_expr(Context *cx, const Node *node, int64_t position)
{
    Size size = sizes_of(node)[position];
    if (!size_varies(size))
        return expr_literal(cx, node->type.dtype, (Value){.integer = size});
    return expr_cast(cx, size_expr(cx, size), node->type.dtype);
}

static Expr *sizes_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    Expr *position = index_flatten(cx, at, layout_dense(cx, node->type));
    Expr *value = listed_expr(cx, node, 0);
    for (int64_t i = 1; i < type_count(node->type); i++)
        value = expr_select(cx, expr_with(cx, SCALAR_EQUAL, position, i), listed_expr(cx, node, i),
                            value);
    return value;
}

static void sizes_describe(Text *text, const Node *node)
{
    for (int64_t i = 0; i < type_count(node->type); i++) {
        Size size = sizes_of(node)[i];
        text_add(text, i ? ", " : "");
        if (dtype_is_float(node->type.dtype) && !size_varies(size))
            text_print(text, "%g", (Value){.integer = size}.real);
        else
            text_add(text, size_text(text->cx, size));
    }
}

const Operator op_sizes = {
    .name = "sizes",
    .kind = KIND_LEAF,
    .attribute_size = MAX_LISTED_SIZES * sizeof(Size),
    .size_count = MAX_LISTED_SIZES,
    .infer = infer_given,
    .element = sizes_element,
    .describe = sizes_describe,
};

Node *build_sizes(Graph *g, Type type, const Size *sizes)
{
    assert(type_count(type) <= MAX_LISTED_SIZES);
    Size listed[MAX_LISTED_SIZES] = {0};
    char plain[sizeof listed];
    bool varies = false;
    for (int64_t i = 0; i < type_count(type); i++) {
        listed[i] = sizes[i];
        varies |= size_varies(sizes[i]);
        if (!varies)
            value_store(type.dtype, plain + (size_t)i * dtype_size(type.dtype),
                        (Value){.integer = sizes[i]});
    }
    if (!varies)
        return build_array(g, type, plain);
    return graph_add(g, (Node){.op = &op_sizes, .type = type, .attributes = listed});
}

Node *build_size(Graph *g, DType dtype, Size size)
{
    if (!size_varies(size))
        return build_integer(g, dtype, size);
    return build_sizes(g, type_scalar(dtype), &size);
}

/* Sizes that data decides */

const Learning *learning_of(const Node *node)
{
    return node->attributes;
}

static void learn_describe(Text *text, const Node *node)
{
    const Symbol *symbol = size_as_symbol(text->cx, learning_of(node)->symbol);
    text_print(text, "%s=%" PRId64 "..%" PRId64, printable(text->cx, symbol->name),
               symbol->range.low, symbol->range.high);
}

const Operator op_learn = {
    .name = "learn_size",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(Learning),
    .infer = infer_given,
    .access = access_repeated,
    .describe = learn_describe,
};

const Node *graph_earlier_learner(const Graph *g, const Node *scalar)
{
    for (const Scope *scope = g->open_scope;; scope = scope->parent) {
        const void *key[] = {scalar, scope};
        const Node *known = table_get(&g->learners_by_scalar, key, sizeof key);
        if (known || !scope)
            return known;
    }
}

Size graph_learn_size(Graph *g, Node *scalar, const char *name, Range range, const char *cause)
{
    assert(scalar->type.rank == 0 && !dtype_is_float(scalar->type.dtype));
    const Node *known = graph_earlier_learner(g, scalar);
    if (known)
        return learning_of(known)->symbol;
    /* A range of one value would make no symbol, and so leave the data unchecked. */
    range.high += range.high == range.low;
    if (range.low < -MAX_ELEMENTS || range.high > MAX_ELEMENTS)
        graph_fail(g, "a size can be too large; the limit is %d", MAX_ELEMENTS);
    Learning learning = {size_new_symbol(g->cx, name, range), cause};
    Node *node = graph_add(g, (Node){.op = &op_learn,
                                     .type = TYPE(DTYPE_BOOL, 0),
                                     .input_count = 1,
                                     .in = &scalar,
                                     .attributes = &learning});
    const void *key[] = {scalar, node->scope};
    table_put(g->cx, &g->learners_by_scalar, key, sizeof key, node);
    return learning.symbol;
}

Node *graph_learner(const Graph *g, const Symbol *symbol)
{
    return table_get(&g->learners, &symbol->size, sizeof symbol->size);
}

Symbols node_symbols(Context *cx, const Node *node)
{
    Symbols symbols = {0};
    for (int axis = 0; axis < node->type.rank; axis++)
        size_add_symbols(cx, node->type.dims[axis], &symbols);
    for (int i = 0; i < node->op->size_count; i++)
        size_add_symbols(cx, ((const Size *)node->attributes)[i], &symbols);
    if (node->binds)
        size_add_symbols(cx, node->binds->trips, &symbols);
    return symbols;
}

const Node *graph_find_varying(const Graph *g)
{
    if (!g->cx->sizes)
        return NULL;
    const bool *live = graph_find_live(g);
    for (int id = 0; id < g->nodes.count; id++)
        if (live[id] && (g->nodes.items[id]->varies || g->nodes.items[id]->op == &op_learn))
            return g->nodes.items[id];
    return NULL;
}

/* Requirements */

void requirement_add_symbols(Context *cx, const Requirement *requirement, Symbols *symbols)
{
    size_add_symbols(cx, requirement->left, symbols);
    size_add_symbols(cx, requirement->right, symbols);
}

void scope_add_required_symbols(const Graph *g, const Scope *scope, Symbols *symbols)
{
    for (int i = 0; i < g->requirements.count; i++)
        if (g->requirements.items[i].scope == scope)
            requirement_add_symbols(g->cx, &g->requirements.items[i], symbols);
}

static bool always_holds(Context *cx, Requirement requirement)
{
    return (requirement.is_equality ? size_always_equal : size_always_at_most)(cx, requirement.left,
                                                                               requirement.right);
}

static bool never_holds(Context *cx, Requirement requirement)
{
    Range excess = size_range(cx, size_subtract(cx, requirement.left, requirement.right));
    return excess.low > 0 || (requirement.is_equality && excess.high < 0);
}

/* The innermost that a run may skip, or in which it learns one of the symbols. */
static const Scope *scope_of_requirement(const Graph *g, const Requirement *requirement)
{
    const Scope *scope = scope_skippable(g->open_scope);
    Symbols symbols = {0};
    requirement_add_symbols(g->cx, requirement, &symbols);
    for (int i = 0; i < symbols.count; i++)
        if (graph_learner(g, symbols.items[i]))
            scope = scope_deeper(scope, graph_learner(g, symbols.items[i])->scope);
    return scope;
}

typedef struct {
    Size left, right, is_equality;
    const Scope *scope;
} RequirementKey;

static bool is_required(const Graph *g, RequirementKey key)
{
    while (!table_get(&g->required, &key, sizeof key)) {
        if (!key.scope)
            return false;
        key.scope = key.scope->parent;
    }
    return true;
}

void graph_require(Graph *g, Requirement requirement)
{
    Context *cx = g->cx;
    if (always_holds(cx, requirement))
        return;
    bool is_new = !requirement.scope;
    requirement.scope = is_new ? scope_of_requirement(g, &requirement) : requirement.scope;
    RequirementKey key = {requirement.left, requirement.right, requirement.is_equality,
                          requirement.scope};
    if (is_required(g, key))
        return;
    if (!requirement.cause)
        requirement.cause = format(
            cx, requirement.is_equality ? "the sizes %s and %s differ" : "%s is more than %s",
            size_text(cx, requirement.left), size_text(cx, requirement.right));
    requirement.origin = requirement.origin ? requirement.origin : g->origin;
    if (is_new && never_holds(cx, requirement)) {
        g->origin = requirement.origin;
        graph_fail_shapes(g, "%s", requirement.cause);
    }
    table_put(cx, &g->required, &key, sizeof key, g);
    list_push(cx, &g->requirements, requirement);
}

void graph_require_skipped(Graph *g, const char *cause)
{
    graph_require(g, (Requirement){1, 0, .cause = cause, .scope = g->open_scope});
}

void graph_require_equal(Graph *g, Size a, Size b, const char *cause)
{
    graph_require(g, (Requirement){a, b, .is_equality = true, .cause = cause});
}

void graph_require_at_most(Graph *g, Size a, Size b, const char *cause)
{
    graph_require(g, (Requirement){a, b, .cause = cause});
}
