/* Parts a plan that also trains into the model's own run and the rest of a step. */
#ifndef INGOT_PLAN_MODULE_TRAINING_H
#define INGOT_PLAN_MODULE_TRAINING_H

#include "graph/training.h"
#include "plan/planner.h"

/* These three are not among the plan's slots, so that everything else sees an ordinary model. */
typedef struct PlanTraining {
    const Training *about;
    Slot label, rate, loss;
    const Storage *checkpoint_head;
    LIST(const Storage *) states; /* in a checkpoint's order */
} PlanTraining;

/* Before memory is placed, and after it is checked. */
PlanTraining *training_begin(Planner *planner);
void training_finish(Planner *planner, PlanTraining *training);

int64_t training_checkpoint_bytes(const PlanTraining *training);

#endif
