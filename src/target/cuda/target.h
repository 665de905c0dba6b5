/* The two CUDA targets. */
#ifndef INGOT_TARGET_CUDA_TARGET_H
#define INGOT_TARGET_CUDA_TARGET_H

#include "target/cuda/anchor.h"
#include "target/target.h"

extern const Target target_cuda_sm80, target_cuda_sm90;

Architecture architecture_of(const PlanTarget *target);

/* The launch of a tuned layer. Its arguments are the launch's inputs, its side results, scratch if
 * it has reductions, and its first result. */
const Launch *launch_of_layer(const Layer *layer);

Output cuda_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                 const EmitOptions *options);

#endif
