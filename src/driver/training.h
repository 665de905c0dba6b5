/* A compiled model that trains, as the runners and the report see it. */
#ifndef INGOT_DRIVER_TRAINING_H
#define INGOT_DRIVER_TRAINING_H

#include <jansson.h>

#include "driver/compile.h"
#include "plan/module/training.h"

/* The same code, to be run through NAME_train_step. */
Compiled training_step_of(const Compiled *compiled);
/* The plan that calls every layer: the step's if there is one. */
const Plan *training_whole_plan(const Compiled *compiled);

/* A state here is the bytes that generated code keeps. */
const void *training_first_state(Context *cx, const TrainingStep *step);
bool training_state_is_finite(const TrainingStep *step, const void *state);
Bytes training_checkpoint(Context *cx, const TrainingStep *step, const void *state);

/* A new value for the report's `training`. */
json_t *training_report(Context *cx, const Module *module);

extern const char *const training_loss_names[]; /* by Loss; ends with NULL */

#endif
