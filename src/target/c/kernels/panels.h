/* The order in which most kernels pack a matrix. Its filters are cut into panels of `width`, and in
 * a panel they take turns, `run` weights at a time. With a width of 2 and runs of 2:
 *
 *   a0 a1 b0 b1 a2 a3 b2 b3 ...   c0 c1 d0 d1 c2 c3 d2 d3 ...
 */
#ifndef INGOT_TARGET_C_KERNELS_PANELS_H
#define INGOT_TARGET_C_KERNELS_PANELS_H

#include "plan/layer/kernel.h"

/* For a matrix product. Both its filters and their depth are padded, to whole panels and runs. */
Packing *packing_in_panels(const Match *match, int64_t width, int64_t run);

/* The weight at `depth` in `filter`, if it is stored as it is. */
Expr *panels_read(Context *cx, const Packing *packing, const Buffer *packed, Expr *filter,
                  Expr *depth);

#endif
