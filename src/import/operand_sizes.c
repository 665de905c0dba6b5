/* Operands that determine a shape. Each element becomes a number, a formula of the sizes so far, or
 * else a new size that a run learns from its data. */
#include "base/integer.h"
#include "graph/fold.h"
#include "import/dimensions.h"
#include "import/state.h"
#include "loop/range.h"
#include "op/bounds.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

/* The scalar at a row-major position. Lists are taken apart, since some parts may be known. */
static Node *build_element(Graph *g, Node *list, int64_t position)
{
    if (list->op == &op_reshape)
        return build_element(g, list->in[0], position);
    if (list->op == &op_concat && list->type.rank == 1) {
        int part = 0;
        for (; position >= list->in[part]->type.dims[0]; part++)
            position -= list->in[part]->type.dims[0];
        return build_element(g, list->in[part], position);
    }
    if (map_is(list, SCALAR_CAST))
        return build_cast(g, build_element(g, list->in[0], position), list->type.dtype);
    Node *flat = build_along_axis(g, list, 1, 0);
    return build_squeeze(g, build_slice_axis(g, flat, 0, position, 1, 1), 1);
}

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

Size import_learn_size(Import *import, Node *scalar, const char *role)
{
    Graph *g = import->graph;
    const char *name = g->origin ? g->origin->name : "size";
    const GivenDimension *given = dimension_given(import->request, NULL);
    Range range = proved_range(g, scalar);
    bool is_proved = range_within(range, (Range){-MAX_ELEMENTS / 2, MAX_ELEMENTS / 2});
    if (!is_proved && !given)
        graph_fail(g,
                   "%s depends on the data, and nothing in the model bounds it\n"
                   "  help: give a bound, as in --dim '*=0..1000', or if it comes from an input, "
                   "fix that with --const NAME=FILE.npy",
                   role);
    if (given && given->range.high >= range.low)
        range = (Range){is_proved ? range.low : larger(range.low, 0),
                        smaller(range.high, given->range.high)};
    const char *cause = format(g->cx, "the data puts %s outside %s; --dim '*=LOW..HIGH' sets that",
                               role, range_text(g->cx, range));
    return graph_learn_size(g, scalar, name, range, cause);
}

Size import_size(Import *import, Node *list, int64_t position, const char *role)
{
    Size size;
    if (known_size(import, list, position, &size))
        return size;
    Graph *g = import->graph;
    Node *scalar = build_cast(g, build_element(g, list, position), DTYPE_INT64);
    return known_size(import, scalar, 0, &size) ? size : import_learn_size(import, scalar, role);
}
