/* Builds the model and runtime/cuda/board.h as one unit with nvcc, and runs that on the GPU. */
#ifndef INGOT_TARGET_CUDA_RUN_H
#define INGOT_TARGET_CUDA_RUN_H

#include "target/target.h"

const char *cuda_obstacle(Context *cx, const Target *target);
RunResult cuda_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
