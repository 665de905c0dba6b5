/* Weights that are 16-bit floats, in the panels of shapes/block_product.h. */
#pragma once

#include "shapes/block_product.h"
#include "simd/vector.h"

typedef struct {
    const uint8_t *codes;
    const float *factors; /* for each filter, or null */
    Held held;
    int filters, depth;
} HalfWeights;

enum { HALF_STEP_BYTES = 2 * PANEL_FILTERS };

/* The first weights of a vector of filters. One past the last panel repeats the vector before. */
INLINE const uint8_t *half_vector(const HalfWeights *weights, int filter)
{
    size_t at =
        (size_t)least(filter, ceiling(weights->filters, PANEL_FILTERS) * PANEL_FILTERS - LANES);
    return weights->codes + at / PANEL_FILTERS * weights->depth * HALF_STEP_BYTES +
           at % PANEL_FILTERS * 2;
}

INLINE VecF32 half_load(const HalfWeights *weights, const uint8_t *vector, size_t step)
{
    const uint8_t *from = vector + step * HALF_STEP_BYTES;
    return weights->held == HELD_FLOAT16 ? f32_load_float16(from) : f32_load_bfloat16(from);
}

INLINE VecF32 half_factors(const HalfWeights *weights, int filter)
{
    return weights->factors ? f32_load(weights->factors + filter, LANES) : f32_splat(1);
}

/* The panels that the block from `filter` on is the first to read. */
INLINE const uint8_t *half_panels(const HalfWeights *weights, int filter)
{
    size_t panel = (size_t)ceiling(least(filter, weights->filters), PANEL_FILTERS);
    return weights->codes + panel * weights->depth * HALF_STEP_BYTES;
}

/* The most bytes that those have for each step of depth. */
INLINE int half_panel_bytes(int vectors)
{
    return ceiling(vectors * LANES, PANEL_FILTERS) * HALF_STEP_BYTES;
}
