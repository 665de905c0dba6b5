/* Names in generated C, made from the model's own: the layer "model/dense/BiasAdd" at position 3
 * gives dense_biasadd_layer_3, dense_biasadd_weights_3 and so on. A role and a number
 * end each one, so none can be a keyword, or a name of the C library or of a kernel. */
#ifndef INGOT_TARGET_C_NAMES_H
#define INGOT_TARGET_C_NAMES_H

#include "plan/plan.h"

typedef struct {
    Context *cx;
    Table taken;
    Table by_storage;
} Names;

/* A new name, for something that belongs to the layer or tensor `owner`. */
const char *names_make(Names *names, const char *owner, const char *role, int number);

/* Names what the plan's layers read and write, unless it has a name. `first` is the number of the
 * plan's first layer. */
void names_give(Names *names, const Plan *plan, int first);
/* NULL for an input, an output, and anything that no layer uses. */
const char *names_find(const Names *names, const Storage *storage);

#endif
