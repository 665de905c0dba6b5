#include "import/relations.h"

#include "base/integer.h"
#include "op/extremes.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/rounded_sizes.h"
#include "op/view.h"

/* A search gives up after this many nodes, and the size is then learned as a whole. */
enum { MAX_VISITS = 512 };

typedef struct {
    Graph *g;
    int visits;
} Search;

static bool is_integer(const Node *node)
{
    DType dtype = node->type.dtype;
    return !dtype_is_float(dtype) && dtype != DTYPE_BOOL && dtype != DTYPE_UINT64;
}

/* Elements of lists */

static Node *element_of(Search *search, Node *list, int64_t position);

static bool is_short(const Node *node)
{
    return !type_varies(node->type) && type_count(node->type) <= MAX_LISTED_SIZES;
}

/* Float arithmetic on data is not repeated, since it might round differently the second time. */
static bool can_go_by_element(const Node *map)
{
    for (int i = 0; i < map->input_count; i++)
        if (type_count(map->in[i]->type) != 1 && !type_same_shape(map->in[i]->type, map->type))
            return false;
    return !map->unknown || !dtype_is_float(map->type.dtype) || type_count(map->type) == 1 ||
           map_is(map, SCALAR_CAST);
}

static Node *element_of_map(Search *search, Node *map, int64_t position)
{
    Node *in[MAX_SCALAR_ARITY];
    for (int i = 0; i < map->input_count; i++)
        in[i] = element_of(search, map->in[i], position % type_count(map->in[i]->type));
    return graph_add_like(search->g, map, in);
}

/* Which input an element is copied from, or -1. Updates `position`. */
static int copied_from(const Node *list, int64_t *position)
{
    if (list->op == &op_reshape)
        return 0;
    if (!list->input_count || list->in[0]->type.rank != 1 || !is_short(list->in[0]))
        return -1;
    if (list->op == &op_concat) {
        int part = 0;
        for (; *position >= list->in[part]->type.dims[0]; part++)
            *position -= list->in[part]->type.dims[0];
        return part;
    }
    if (list->op == &op_slice && !list->varies)
        *position = slice_of(list)->start[0] + *position * slice_of(list)->step[0];
    else if (list->op == &op_gather && constant_of(list->in[1]) &&
             tensor_integer(constant_of(list->in[1]), *position) >= 0)
        *position = smaller(tensor_integer(constant_of(list->in[1]), *position),
                            list->in[0]->type.dims[0] - 1);
    else
        return -1;
    return 0;
}

static Node *element_of(Search *search, Node *list, int64_t position)
{
    Graph *g = search->g;
    if (search->visits++ < MAX_VISITS && is_short(list)) {
        int source = copied_from(list, &position);
        if (source >= 0)
            return element_of(search, list->in[source], position);
        if (list->op == &op_map && can_go_by_element(list))
            return element_of_map(search, list, position);
    }
    if (list->type.rank == 0)
        return list;
    Node *flat = build_along_axis(g, list, 1, 0);
    return build_squeeze(g, build_slice_axis(g, flat, 0, position, 1, 1), 1);
}

Node *build_element(Graph *g, Node *list, int64_t position)
{
    return element_of(&(Search){g, 0}, list, position);
}

/* Formulas */

static bool is_known(const Node *node)
{
    return constant_of(node) || sizes_of(node);
}

/* (x + a) - (x + b) is known without x. */
static Node *without_common_term(Graph *g, Node *difference)
{
    Node *rests[2], *terms[2];
    for (int side = 0; side < 2; side++) {
        Node *node = difference->in[side];
        rests[side] = build_like(g, node, 0);
        while ((map_is(node, SCALAR_ADD) && is_known(node->in[0])) ||
               ((map_is(node, SCALAR_ADD) || map_is(node, SCALAR_SUBTRACT)) &&
                is_known(node->in[1]))) {
            int known = is_known(node->in[1]);
            rests[side] = build_binary(g, map_operation(node), rests[side], node->in[known]);
            node = node->in[!known];
        }
        terms[side] = node;
    }
    return terms[0] == terms[1] ? build_subtract(g, rests[0], rests[1]) : difference;
}

/* Builds it again with a symbol for each scalar that is learned, and the graph folds the rest. */
static Node *with_formulas(Search *search, Node *scalar)
{
    Graph *g = search->g;
    const Node *learner = graph_earlier_learner(g, scalar);
    if (learner)
        return build_size(g, scalar->type.dtype, learning_of(learner)->symbol);
    if (scalar->op != &op_map || search->visits++ >= MAX_VISITS)
        return scalar;
    Node *in[MAX_SCALAR_ARITY];
    for (int i = 0; i < scalar->input_count; i++)
        in[i] = with_formulas(search, scalar->in[i]);
    Node *node = fold_rounded_sizes(g, graph_add_like(g, scalar, in));
    return is_integer(node) && map_is(node, SCALAR_SUBTRACT) ? without_common_term(g, node) : node;
}

bool find_formula(Graph *g, Node *scalar, Size *size)
{
    const Node *node = with_formulas(&(Search){g, 0}, scalar);
    if (is_known(node))
        *size = sizes_of(node) ? sizes_of(node)[0]
                               : size_of_integer(tensor_integer(constant_of(node), 0));
    return is_known(node);
}

/* Sources */

static bool keeps_value(const Node *map)
{
    ScalarOp op = map_operation(map);
    DType to = map->type.dtype;
    bool is_wide =
        to == DTYPE_INT32 || to == DTYPE_INT64 || (dtype_is_float(to) && !dtype_is_storage(to));
    return op == SCALAR_CAST ? is_wide : op >= SCALAR_FLOOR && op <= SCALAR_ROUND_AWAY;
}

/* The operand that this node only adds to or multiplies, or NULL. */
static Node *grown_operand(Graph *g, const Node *node)
{
    if (node->op != &op_map || node->input_count > 2)
        return NULL;
    if (node->input_count == 1)
        return keeps_value(node) ? node->in[0] : NULL;
    for (int side = 0; side < 2 && is_integer(node); side++) {
        Node *operand = node->in[side];
        Size other = 0;
        if (!find_formula(g, node->in[!side], &other))
            continue;
        Range range = size_range(g->cx, other);
        if (map_is(node, SCALAR_ADD) || (map_is(node, SCALAR_SUBTRACT) && side == 0) ||
            (map_is(node, SCALAR_MULTIPLY) && range.low > 0) ||
            (map_is(node, SCALAR_MAXIMUM) && expected_range(g, operand).low > INT32_MIN))
            return operand;
    }
    return NULL;
}

Node *find_source(Graph *g, Node *scalar)
{
    Node *source = scalar;
    for (int steps = 0; scalar && steps < MAX_VISITS; steps++, scalar = grown_operand(g, scalar))
        source = is_integer(scalar) ? scalar : source;
    return source;
}
