/* A plan whose sizes vary, as one run has it. The run's sizes are kept in each symbol's `value`. */
#ifndef INGOT_PLAN_ACTUAL_H
#define INGOT_PLAN_ACTUAL_H

#include "plan/plan.h"

typedef LIST(const SizeStep *) SizeSteps;

SizeSteps plan_size_steps(Context *cx, const Plan *plan);

/* Gives the symbols the values of a run. `inputs` has a type for each input. `learned` has what the
 * run found out for itself, by position in plan->checks; without it, those are at their least. */
void plan_set_sizes(Context *cx, const Plan *plan, const Type *inputs, const int64_t *learned);
/* Whether the inputs' shapes alone decide the type. */
bool plan_inputs_decide(Context *cx, const Plan *plan, Type type);
/* The step that refuses a size of these inputs, or NULL. */
const SizeStep *plan_refusing_step(Context *cx, const Plan *plan, const Type *inputs);
/* The values that a step tested, as "length is 9 and past is 60"; NULL if it has no symbol. */
const char *size_step_values(Context *cx, const SizeStep *step);

typedef enum { CHOOSE_LARGE, CHOOSE_SMALL } SizeChoice;

/* A type for each input, which the first run after a reset accepts if any that is tried does. */
const Type *plan_choose_inputs(Context *cx, const Plan *plan, SizeChoice choice);

/* By layer, for all its calls in the run. */
const double *plan_actual_macs(Context *cx, const Plan *plan);

#endif
