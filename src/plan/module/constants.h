/* Stores each constant once, whichever layers read it. Kernels pack their weights for themselves,
 * so two that read one matrix, as the steps of an unrolled LSTM do, are found by their bytes. */
#ifndef INGOT_PLAN_MODULE_CONSTANTS_H
#define INGOT_PLAN_MODULE_CONSTANTS_H

#include "plan/plan.h"

/* Zeroed at first. */
typedef struct {
    Table by_contents;
} ConstantPool;

/* The pool's constant with the same contents. If there is none, this one joins it. */
Storage *pool_intern(Context *cx, ConstantPool *pool, Storage *constant);

/* Points every argument at `kept[id]` in place of the storage with that id. */
void plan_redirect(Plan *plan, Storage *const *kept);

/* Empties each constant that equals an earlier one, which its readers get instead. */
void plan_share_constants(Context *cx, Plan *plan);

#endif
