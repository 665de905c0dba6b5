/* The type of a GPU's float inputs and outputs, and of tuned kernels' operands and results. */
#ifndef INGOT_TARGET_CUDA_PRECISION_H
#define INGOT_TARGET_CUDA_PRECISION_H

#include "plan/plan.h"

/* Unless `given`, it is a 16-bit type only if the model keeps all its own results in that. */
DType precision_dtype(Precision given, const Graph *imported);

#endif
