/* AVX2 is quickest if it multiplies bytes, but it then adds the products in 16 bits. So the
 * compiler holds each weight back until no input can overflow those, and lists the excess of the
 * few that need it. The sums stay exact. */
#pragma once

#include "kernels/tile.h"
#include "shapes/convolution_i8.h"

INLINE VecI32 broadcast_quad(const uint8_t *from)
{
    int32_t quad;
    memcpy(&quad, from, sizeof quad);
    return (VecI32){0} + quad;
}

INLINE VecI32 add_halves(VecI32 sum, VecI32 halves)
{
    return dot(sum, halves, (VecI32){0} + 0x10001);
}

INLINE void accumulate_bytes(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                             size_t at, const int8_t *weights, Panels panels, int depth, int quads)
{
    const size_t each = (size_t)LANES * QUAD, pitch = panels.vectors * each;
    ROLLED
    for (int step = 0; step < depth; step += quads * QUAD, at += (size_t)quads * QUAD) {
        OPAQUE(at);
        UNROLLED (row, rows) {
            if (quads > 1)
                OPAQUE(weights); /* there are no registers to keep them in */
            VecI32 x[MAX_QUADS];
            UNROLLED (quad, quads)
                x[quad] = broadcast_quad(inputs[row] + at + (size_t)quad * QUAD);
            UNROLLED (v, vectors) {
                const int8_t *column = weights + vector_start(panels, v, each);
                VecI32 halves = {0};
                UNROLLED (quad, quads)
                    halves = code_dot(halves, x[quad],
                                      i32_load((const int32_t *)(column + quad * pitch)));
                sums[row * vectors + v] = add_halves(sums[row * vectors + v], halves);
            }
        }
        weights += quads * pitch;
    }
}

/* `excess` says where the steps of each vector of filters start, and then has those steps. */
INLINE void accumulate_excess(const ConvolutionI8 *shape, VecI32 *sums, int rows, Tile tile,
                              const uint8_t *const *inputs, size_t pitch, const int32_t *excess)
{
    const TilingShape *tiling = &shape->tiling;
    const unsigned run = (unsigned)run_taps(&shape->image, tiling);
    const unsigned across = (unsigned)shape->image.x.taps / run;
    const int32_t *starts = excess + (size_t)tile.group * ceiling(tiling->filters, LANES) +
                            (unsigned)(tile.channel - tile.group * tiling->filters) / LANES;
    UNROLLED (v, tiling->vectors) {
        if (v * LANES >= tile.channels)
            continue;
        const int32_t *end = excess + starts[v + 1];
        ROLLED
        for (const int32_t *step = excess + starts[v]; step < end; step += EXCESS_WEIGHTS + LANES) {
            unsigned number = (unsigned)step[EXCESS_RUN];
            size_t at = run_start(&shape->image, pitch, (int)(number / across),
                                  (int)(number % across * run)) +
                        (size_t)step[EXCESS_DEPTH];
            VecI32 weights = i32_load(step + EXCESS_WEIGHTS);
            UNROLLED (row, rows) {
                VecI32 *sum = &sums[row * tiling->vectors + v];
                *sum = add_halves(*sum,
                                  code_dot((VecI32){0}, broadcast_quad(inputs[row] + at), weights));
            }
        }
    }
}
