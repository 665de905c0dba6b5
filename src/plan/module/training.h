/* A module that trains has two entries: the step, and NAME_run, which is a part of the step.
 *
 * They are planned as one, because users see them as one: both take the same slots, NAME_failure
 * speaks for both, and a layer has one number. So the run also adds no memory and no layer's code.
 */
#ifndef INGOT_PLAN_MODULE_TRAINING_H
#define INGOT_PLAN_MODULE_TRAINING_H

#include "graph/training.h"
#include "plan/module/module.h"

typedef struct TrainingStep {
    const Training *about;
    /* Its last two inputs are the label and the rate, and its last output is the loss. */
    const Plan *plan;
    const Storage *checkpoint_head;
    LIST(const Storage *) states; /* in a checkpoint's order */
} TrainingStep;

/* `plan` is that of the whole graph that `about` describes. */
Module *training_module(Context *cx, const char *name, Plan *plan, const Training *about);

/* NULL if there is no module, or it does not train. */
const TrainingStep *training_step(const Module *module);
bool training_is_step(const Module *module, const Plan *plan);

const Slot *training_label(const TrainingStep *step);
int64_t training_checkpoint_bytes(const TrainingStep *step);

#endif
