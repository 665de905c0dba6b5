/* From a graph to a plan: fuse, choose kernels, put the layers in order and place the memory. */
#ifndef INGOT_PLAN_SCHEDULE_H
#define INGOT_PLAN_SCHEDULE_H

#include "plan/layer/kernel.h"

Plan *plan_graph(const Graph *graph, const PlanOptions *options);

#endif
