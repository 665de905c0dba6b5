/* The layers of a host's plan that stand for regions. */
#ifndef INGOT_PLAN_DEVICE_REGION_H
#define INGOT_PLAN_DEVICE_REGION_H

#include "plan/device/partition.h"

/* The host's target, but with partitioning as its last pass, and a kernel that plans each region.
 * A region's layer has the arguments input_0, input_1, ... and output. */
const PlanTarget *region_host_target(Context *cx, const PlanTarget *host, const Device *device);
/* For a target from the function above. */
const Device *region_device(const PlanTarget *target);

/* The plan inside this layer of the host, or NULL if it has none. */
const Plan *region_plan(const Layer *layer);

/* For the report: the plan with each region's layers in its place, and named after their calls.
 * It cannot be emitted. */
const Plan *region_flatten(Context *cx, const Plan *plan);

#endif
