/* With --weights runtime: single values of a layer that another training may change, such as zero
 * points. They lie in two tables among the weights, in the order in which they were asked for. */
#ifndef INGOT_PLAN_LAYER_NUMBERS_H
#define INGOT_PLAN_LAYER_NUMBERS_H

#include "plan/layer/layer.h"

/* A float32, or an integer that an int32 holds. */
bool layer_can_hold_number(DType dtype);

/* The variable that holds the value throughout the layer. It is made once for each `key`, unless
 * that is NULL. */
Expr *layer_number(LayerBuilder *builder, const void *key, DType dtype, Value value);

/* Adds the tables to the layer's arguments. */
void layer_add_numbers(LayerBuilder *builder);

#endif
