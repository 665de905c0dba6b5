#include "target/c/cortex_m/centred.h"

#include "graph/leaf.h"
#include "op/map.h"
#include "op/view.h"

const Node *under_reshapes(const Node *node)
{
    while (node->op == &op_reshape)
        node = node->in[0];
    return node;
}

const Node *bytes_under(const Node *node, int64_t *zero)
{
    Value taken = {.integer = 0};
    const Node *wide = under_reshapes(node);
    if (map_is(wide, SCALAR_SUBTRACT) && constant_is_uniform(wide->in[1], &taken))
        wide = under_reshapes(wide->in[0]);
    *zero = taken.integer;
    bool fits = map_is(wide, SCALAR_CAST) && wide->in[0]->type.dtype == DTYPE_INT8 &&
                *zero == (int8_t)*zero && type_count(wide->type) == type_count(node->type);
    return fits ? wide->in[0] : NULL;
}
