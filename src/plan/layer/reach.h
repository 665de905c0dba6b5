/* Finds which rows of its tensors each row of a layer's generated loops reaches. */
#ifndef INGOT_PLAN_LAYER_REACH_H
#define INGOT_PLAN_LAYER_REACH_H

#include "plan/plan.h"

/* `buffers` are those of the layer's arguments, or NULL where the loops do not use one. Sets
 * `rows` in each argument that has one. */
void reach_find(Context *cx, Layer *layer, Buffer *const *buffers);

#endif
