/* Weights for runtime/kernels/byte_steps.h, which adds products of bytes in 16 bits. */
#ifndef INGOT_TARGET_C_KERNELS_BYTE_STEPS_H
#define INGOT_TARGET_C_KERNELS_BYTE_STEPS_H

#include "target/c/kernels/tiling.h"

/* What a step needs beside the sums. */
enum { BYTE_STEP_REGISTERS = 3 };

typedef struct {
    int quads; /* of inputs whose products share a 16-bit sum; 0 if the weights are too large */
    int64_t excess; /* the further steps that all filters need */
} ByteSteps;

/* It depends on the weights alone, so that all products with them pack the same bytes. */
ByteSteps byte_steps_choose(const Isa *isa, const Product *product);

/* Passes the weights, in the blocks of `panels`, and their excess. */
void layer_byte_steps(LayerBuilder *layer, const Match *match, const Product *product,
                      const Tiling *panels, ByteSteps steps);

#endif
