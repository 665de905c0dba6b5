/* Operands that determine a shape. Each element becomes a number, a formula of the sizes so far, or
 * else a new size that a run learns from its data. */
#include "import/operand_sizes.h"

#include <ctype.h>
#include <string.h>

#include "base/integer.h"
#include "graph/fold.h"
#include "import/dimensions.h"
#include "import/relations.h"
#include "import/state.h"
#include "loop/range.h"
#include "op/extremes.h"
#include "op/map.h"
#include "op/view.h"

/* Sums of two such sizes still fit. */
static const Range usable = {-MAX_ELEMENTS / 2, MAX_ELEMENTS / 2};

bool import_follows_from_sizes(Import *import, const Node *node)
{
    const Node *known = fold_as_far_as_known(import->graph, node, import->examples.items);
    return known && (constant_of(known) || sizes_of(known));
}

static bool known_size(Import *import, const Node *list, int64_t position, Size *size)
{
    const Node *known = fold_as_far_as_known(import->graph, list, import->examples.items);
    if (known && constant_of(known))
        *size = size_of_integer(tensor_integer(constant_of(known), position));
    else if (known && sizes_of(known) && !dtype_is_float(known->type.dtype))
        *size = size_varies(sizes_of(known)[position]) ? sizes_of(known)[position]
                                                       : size_of_integer(sizes_of(known)[position]);
    else
        return false;
    return true;
}

/* NULL unless that node learns a size. */
static const char *learned_name(const Graph *g, int id)
{
    const Node *node = g->nodes.items[id];
    return node->op == &op_learn ? size_as_symbol(g->cx, learning_of(node)->symbol)->name : NULL;
}

/* After the operator that needs it: data.range, data.range_2. */
static const char *new_name(const Graph *g)
{
    const char *operator_name = g->origin ? g->origin->operator_name : NULL;
    char *stem =
        (char *)format(g->cx, DATA_PREFIX "%s",
                       identifier_characters(g->cx, operator_name ? operator_name : "size"));
    for (char *letter = stem; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const char *name = stem;
    for (int id = 0, count = 1; id < g->nodes.count; id++) {
        const char *taken = learned_name(g, id);
        if (taken && strcmp(taken, name) == 0)
            name = format(g->cx, "%s_%d", stem, ++count);
    }
    return name;
}

static Range within_given(Range range, const GivenDimension *given)
{
    int64_t low = range.low < usable.low ? 0 : range.low;
    if (!dimension_matches(given->symbol, NULL) && given->range.low > 0)
        low = larger(low, given->range.low);
    int64_t high = smaller(range.high, given->range.high);
    return (Range){smaller(low, high), high};
}

/* `range` holds what the model allows. */
static Size learn_within(Import *import, Node *scalar, Range range, bool takes_bound,
                         const char *role)
{
    Graph *g = import->graph;
    const Node *earlier = graph_earlier_learner(g, scalar);
    if (earlier)
        return learning_of(earlier)->symbol;
    const char *name = new_name(g), *option = format(g->cx, "--dim '%s=LOW..HIGH'", name);
    const GivenDimension *given = takes_bound ? dimension_bound_given(import->request, name) : NULL;
    if (!given && range.high > usable.high)
        graph_fail(g,
                   "%s depends on the data, and nothing in the model bounds it\n"
                   "  help: give a bound, as in --dim %s=0..1000, or if it comes from an input, "
                   "fix that with --const NAME=FILE.npy",
                   role, name);
    Range bounds = within_given(range, given ? given : &(GivenDimension){"*", usable});
    bool is_given = given && (bounds.high < range.high || bounds.low > larger(range.low, 0));
    const char *cause =
        format(g->cx, "the data puts %s, '%s', outside %s%s", role, name, range_text(g->cx, bounds),
               is_given ? format(g->cx, "; %s sets that", option) : "");
    Size size = graph_learn_size(g, scalar, name, bounds, cause);
    size_as_symbol(g->cx, size)->option = takes_bound ? option : NULL;
    return size;
}

/* A Range learns max(n, 0), since it takes a negative n as 0. Its bound serves for n too. */
static Size learn_source(Import *import, Node *source, const char *role)
{
    Graph *g = import->graph;
    Node *held = build_with(g, SCALAR_MAXIMUM, build_cast(g, source, DTYPE_INT64), 0);
    const Node *earlier = graph_earlier_learner(g, held);
    Range range = expected_range(g, source);
    if (earlier && range.low < usable.low)
        range = size_range(g->cx, learning_of(earlier)->symbol);
    return learn_within(import, source, range, true, role);
}

Size import_learn_size(Import *import, Node *scalar, const char *role)
{
    Graph *g = import->graph;
    Size size;
    if (find_formula(g, scalar, &size))
        return size;
    learn_source(import, find_source(g, scalar), role);
    return find_formula(g, scalar, &size) ? size : learn_source(import, scalar, role);
}

/* Gives NULL and the size, or else the scalar that only the data tells. */
static Node *unknown_element(Import *import, Node *list, int64_t position, Size *size)
{
    Graph *g = import->graph;
    if (known_size(import, list, position, size))
        return NULL;
    Node *scalar = build_cast(g, build_element(g, list, position), DTYPE_INT64);
    return known_size(import, scalar, 0, size) || find_formula(g, scalar, size) ? NULL : scalar;
}

Size import_size(Import *import, Node *list, int64_t position, const char *role)
{
    Size size;
    Node *scalar = unknown_element(import, list, position, &size);
    return scalar ? import_learn_size(import, scalar, role) : size;
}

Size import_count(Import *import, Node *list, int64_t position, Size most, const char *role)
{
    Size size;
    Node *scalar = unknown_element(import, list, position, &size);
    if (!scalar)
        return size;
    Range range = expected_range(import->graph, scalar);
    if (range_within(range, (Range){0, size_bound(most)}))
        return import_learn_size(import, scalar, role);
    /* The symbol is not for the scalar itself, which another operator may allow to be more. */
    range = (Range){larger(range.low, 0), smaller(range.high, size_bound(most))};
    scalar = build_clamp(import->graph, scalar, -1, (double)size_bound(most) + 2);
    return learn_within(import, scalar, range, true, role);
}

Size import_place(Import *import, Node *list, int64_t position, Size size, const char *role)
{
    Graph *g = import->graph;
    Size place;
    Node *scalar = unknown_element(import, list, position, &place);
    if (!scalar)
        return place;
    scalar = build_clamp(g, scalar, -(double)size_bound(size) - 1, (double)size_bound(size));
    return learn_within(import, scalar, expected_range(g, scalar), false, role);
}

Node *import_selected(Import *import, Selection selection, const char *role)
{
    Graph *g = import->graph;
    /* Example data is left out: it tells nothing of what the next run selects. */
    const Tensor *known = fold_deeply(g, selection.count, NULL);
    Range range = {0, size_bound(selection.items->type.dims[0])};
    Size count = known ? tensor_integer(known, 0) : 0;
    if (!known && range.high > 0)
        count = learn_within(import, selection.count, range, true, role);
    return build_slice_axis(g, selection.items, 0, 0, 1, count);
}

bool is_data_name(const char *name)
{
    return strncmp(name, DATA_PREFIX, strlen(DATA_PREFIX)) == 0;
}

static bool has_examples(const Import *import)
{
    for (int i = 0; i < import->examples.count; i++)
        if (import->examples.items[i])
            return true;
    return false;
}

static void require_bound_used(const Graph *g, const char *pattern)
{
    Text names = text_new(g->cx);
    for (int id = 0; id < g->nodes.count; id++) {
        const char *name = learned_name(g, id);
        if (name && dimension_matches(pattern, name))
            return;
        if (name && is_data_name(name))
            text_print(&names, " %s", name);
    }
    fail(g->cx, STATUS_BAD_USAGE,
         "%s: error: --dim names no size that the data decides: '%s'\n  help: %s%s",
         printable(g->cx, g->cx->subject), printable(g->cx, pattern),
         names.size ? "the model has" : "leave it out", text_string(&names));
}

/* Example data can fix a size that would otherwise be learned, and a pattern may suit any model. */
void import_require_bounds_used(Import *import)
{
    for (int i = 0; i < import->request->dimensions.count && !has_examples(import); i++) {
        const char *pattern = import->request->dimensions.items[i].symbol;
        if (is_data_name(pattern) && !strchr(pattern, '*'))
            require_bound_used(import->graph, pattern);
    }
}
