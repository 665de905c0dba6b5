/* Splits a model between the host and a device. Each region that the device takes becomes one node
 * of the host's graph, and so one layer of its plan, which may have a plan of its own inside. */
#ifndef INGOT_PLAN_DEVICE_PARTITION_H
#define INGOT_PLAN_DEVICE_PARTITION_H

#include "plan/layer/kernel.h"

typedef struct {
    /* What it supports. Each kernel is anchored at its result, and covers nodes before that. */
    PlanTarget target;
    /* Results stay in its own memory, so a region can have many layers. They are all bytes. */
    bool keeps_tensors;
    /* Why it cannot compute this node, if there is more to say than that it has no such kernel. */
    const char *(*objection)(Context *cx, const PlanTarget *target, const Node *node);
} Device;

/* A region's node has the region's inputs. Its result is the one output, or else the bytes of all
 * outputs end to end. */
typedef struct {
    const Device *device;
    const Graph *graph; /* where the device keeps tensors */
    const Match *match; /* otherwise: the one layer, whose operands are the inputs */
} Region;

extern const Operator op_region;

/* Makes the largest regions that leave the graph acyclic. With `keeps_labels`, every named tensor
 * that the device computes is sent back to the host. */
Graph *partition_graph(const Graph *graph, const Device *device, bool keeps_labels);

bool device_accepts(const Device *device, const Node *node);

#endif
