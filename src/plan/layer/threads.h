/* Cuts a layer into the parts that threads take. */
#ifndef INGOT_PLAN_LAYER_THREADS_H
#define INGOT_PLAN_LAYER_THREADS_H

#include "plan/layer/kernel.h"

/* With no `column_parts`, they share its rows. Gives each thread its scratch. */
void layer_share(Layer *layer, int threads, int column_parts);

#endif
