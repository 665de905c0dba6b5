/* The CUDA targets' last pass. Each anchor and its epilogue become one launch, and float inputs,
 * outputs and tuned kernels' results take the type of --precision. */
#ifndef INGOT_TARGET_CUDA_PREPARE_H
#define INGOT_TARGET_CUDA_PREPARE_H

#include "plan/layer/kernel.h"

Graph *cuda_prepare(const Graph *graph, const Graph *imported, const PlanOptions *options);

#endif
