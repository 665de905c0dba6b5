/* A step multiplies eight int16 inputs, so the shape's depth is twice a filter's weights. Those are
 * packed as [4 filters][weights / 8][4][8], and widened as they are loaded. */
#pragma once

#include "cortex_m/convolution_helium.h"
#include "cortex_m/shorts.h"

/* The job has the bounds in the places of `zero` and `is_signed`. */
/* clang-format off */
#define DOT_SHORTS(w, first, second)                                                               \
    "vldrb.s16 " w ", [r5], #8\n"                                                                  \
    "vmladava.s16 " first ", q0, " w "\n"                                                          \
    IF_TWO("vmladava.s16 " second ", q1, " w)

#define STORE_SHORTS                                                                               \
    ROUND_SUMS                                                                                     \
    "vdup.16 q2, r2\n vmax.s16 q0, q0, q2\n"                                                       \
    "vdup.16 q3, r3\n vmin.s16 q0, q0, q3\n"                                                       \
    "vstrh.32 q0, [r0], #8\n"                                                                      \
    IF_TWO("vrev32.16 q1, q0\n vstrh.32 q1, [r1], #8")                                             \
    "strd r0, r1, [sp, #16]\n"
/* clang-format on */

TILE(tile_shorts_1, 1, once, DOT_SHORTS, STORE_SHORTS)
TILE(tile_shorts_2, 2, once, DOT_SHORTS, STORE_SHORTS)
TILE(tile_unbounded_1, 1, general, DOT_SHORTS, "")
TILE(tile_unbounded_2, 2, general, DOT_SHORTS, "")

SHARED void multiply_shorts(const WindowCall *call, const TileJob *whole, Tile *tile, int pixels)
{
    const WindowShape *shape = call->shape;
    TileJob job = *whole;
    (void)pixels;
    job.zero = shape->to.low;
    job.is_signed = shape->to.high;
    job.bias_end = job.bias + 3 * shape->filters;
    job.output_gap -= shape->filters;
    tile(&job);
}

SHARED void multiply_unbounded(const WindowCall *call, const TileJob *whole, Tile *tile, int pixels)
{
    int32_t sums[TILE_PIXELS * TILE_FILTERS];
    int64_t totals[TILE_PIXELS * TILE_FILTERS];
    TileJob job = *whole;
    job.bias = no_bias;
    job.output = sums;
    for (int pixel = 0, depth = call->shape->depth / 2; pixel < whole->tiles * pixels;
         pixel += pixels)
        for (int first = 0; first < call->shape->filters; first += TILE_FILTERS) {
            for (int done = 0; done < depth; done += PIECE_DEPTH) {
                job.input = whole->input + pixel * job.input_stride + 2 * done;
                job.weights = whole->weights + first * depth + done * TILE_FILTERS;
                job.steps = 2 * least(depth - done, PIECE_DEPTH) / STEP_DEPTH;
                tile(&job);
                add_piece(totals, sums, pixels * TILE_FILTERS, done == 0);
            }
            for (int i = 0; i < pixels; i++)
                narrow_to_shorts(call, totals + i * TILE_FILTERS,
                                 (int8_t *)whole->output + (pixel + i) * job.stride, first,
                                 TILE_FILTERS);
        }
}

SHARED void stage_shorts(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    (call->shape->image.x.dilation > 1 ? stage_taps : stage_bytes)(call, span, patches, pixels);
}

METHOD(shorts_direct, shorts, NULL, multiply_shorts)
METHOD(shorts_staged, shorts, stage_shorts, multiply_shorts)
METHOD(shorts_unbounded_direct, unbounded, NULL, multiply_unbounded)
METHOD(shorts_unbounded_staged, unbounded, stage_shorts, multiply_unbounded)
