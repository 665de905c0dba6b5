#include "target/c/kernels/panels.h"

#include "base/integer.h"
#include "loop/index.h"

Packing *packing_in_panels(const Match *match, int64_t width, int64_t run)
{
    Type matrix = match->anchor->in[1]->type;
    Packing *packing = NEW(match->cx, Packing);
    *packing = (Packing){TYPE(matrix.dtype, divide_up(type_dim(matrix, -1), width),
                              divide_up(type_dim(matrix, -2), run), width, run),
                         .read = panels_read};
    return packing;
}

Expr *panels_read(Context *cx, const Packing *packing, const Buffer *packed, Expr *filter,
                  Expr *depth)
{
    int64_t width = type_dim(packing->type, -2), run = type_dim(packing->type, -1);
    Index at = {4,
                {index_divide(cx, filter, width), index_divide(cx, depth, run),
                 index_remainder(cx, filter, width), index_remainder(cx, depth, run)}};
    return expr_load(cx, packed, at);
}
