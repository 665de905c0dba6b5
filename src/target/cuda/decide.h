/* What is left to decide once there is a plan: where the weights lie, and the threads of each layer
 * that has no tuned kernel. */
#ifndef INGOT_TARGET_CUDA_DECIDE_H
#define INGOT_TARGET_CUDA_DECIDE_H

#include "target/cuda/threads.h"
#include "target/weights.h"

typedef struct {
    const Layer *layer; /* with each assertion as statements that set the flag of a failed check */
    PlainKernels kernels;
} PlainLayer;

typedef struct {
    Weights weights;
    const PlainLayer *plain; /* by layer; empty for a launch */
} GpuDesign;

/* Gives the plan a GpuDesign, and the size of its weights. */
void cuda_decide(Context *cx, Plan *plan, const EmitOptions *options);

#endif
