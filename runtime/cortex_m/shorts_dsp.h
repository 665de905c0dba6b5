/* int16 inputs are staged as widened bytes are, so the general tile's loop serves. Weights are
 * packed as [pair of filters][depth][filter]. */
#pragma once

#include "cortex_m/convolution_dsp.h"
#include "cortex_m/shorts.h"

/* clang-format off */
#define ADD_BIASES(first, second) "add " first ", r4\n add " second ", r5"

#define ROUND_SHORT(x, saturate)                                                                   \
    "smmla " x ", " x ", r4, r5\n asr " x ", " x ", r6\n" saturate(x)

#define TO_SIGNED(x) "ssat " x ", #16, " x
#define TO_POSITIVE(x) "usat " x ", #15, " x

#define ROUND_SHORTS(a, b, c, saturate)                                                            \
    "ldm r2!, {r4, r5, r6}\n"                                                                      \
    EACH_PIXEL(ROUND_SHORT(a, saturate), ROUND_SHORT(b, saturate), ROUND_SHORT(c, saturate))

#define STORE_SHORTS(a, b, c) STORE_RESULTS("strh", "2", a, b, c)

#define FINISH_SHORTS(saturate)                                                                    \
    EACH_PIXEL(ADD_BIASES("r7", "r10"), ADD_BIASES("r8", "r11"), ADD_BIASES("lr", "r12"))          \
    ROUND_SHORTS("r7", "r8", "lr", saturate) ROUND_SHORTS("r10", "r11", "r12", saturate)           \
    "ldrd r4, r5, [sp, #12]\n"                                                                     \
    STORE_SHORTS("r7", "r8", "lr") STORE_SHORTS("r10", "r11", "r12") NEXT_FILTERS

#define SHORT_TILES(kind, saturate)                                                                \
    TILE(tile_##kind##_1, 1, general, 0, FINISH_SHORTS(saturate))                                  \
    TILE(tile_##kind##_2, 2, general, 0, FINISH_SHORTS(saturate))                                  \
    TILE(tile_##kind##_3, 3, general, 0, FINISH_SHORTS(saturate))
/* clang-format on */

SHORT_TILES(shorts_signed, TO_SIGNED)
SHORT_TILES(shorts_relu, TO_POSITIVE)

/* A pixel has both halves of one word, and then waits for the other pixels' words. */
INLINE int16_t *next_half(int16_t *place, int pixels)
{
    return place + (is_aligned(place) ? 1 : 2 * pixels - 1);
}

INLINE int16_t load_short(const int8_t *from)
{
    return *(const int16_t *)(const void *)from;
}

INLINE void *put_shorts(void *place, const int8_t *from, int bytes, int pixels)
{
    int16_t *half = (int16_t *)place;
    const int8_t *end = from + bytes;
    if (is_aligned(half) && is_aligned(from))
        for (; end - from >= 4; from += 4, half += 2 * pixels)
            store_word(half, load_word(from));
    for (; from != end; from += 2, half = next_half(half, pixels))
        *half = load_short(from);
    return half;
}

SHARED void *pad_shorts(void *place, int value, int bytes, int pixels)
{
    int16_t *half = (int16_t *)place;
    for (; bytes > 0; bytes -= 2, half = next_half(half, pixels))
        *half = (int16_t)value;
    return half;
}

/* Three runs that lie `step` apart. */
INLINE int16_t *put_three_shorts(int16_t *half, const int8_t *from, int step, int bytes)
{
    const int8_t *end = from + bytes;
    if (((uintptr_t)half | (uintptr_t)from | (uintptr_t)(bytes | step)) % 4 == 0) {
        __asm__ volatile("1: ldr r6, [%1, %2, lsl #1]\n ldr r5, [%1, %2]\n ldr r4, [%1], #4\n"
                         "stm %0!, {r4-r6}\n cmp %1, %3\n bne 1b"
                         : "+&r"(half), "+&r"(from)
                         : "r"(step), "r"(end)
                         : "r4", "r5", "r6", "cc", "memory");
        return half;
    }
    for (; from != end; from += 2, half = next_half(half, TILE_PIXELS))
        UNROLLED (i, TILE_PIXELS)
            half[2 * i] = load_short(from + i * step);
    return half;
}

SHARED void gather_shorts(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    gather_with(call, span, staged, pixels, put_shorts, pad_shorts);
}

SHARED void stage_shorts(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    if (pixels < TILE_PIXELS || dilated_pixels_inside(call->shape, span) < TILE_PIXELS) {
        for (int i = 0; i < pixels; i++)
            gather_shorts(call, span, staged + i, pixels);
        return;
    }
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, TILE_PIXELS), width = image->x.taps * image->channels;
    int step = image->x.stride * image->channels, gap = image->x.dilation * image->channels;
    int runs = image->x.dilation > 1 ? image->x.taps : 1, bytes = width / runs;
    int16_t *half = (int16_t *)staged;
    for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end; line++)
        if (*line) {
            for (int run = 0; run < runs; run++)
                half = put_three_shorts(half, *line + offset + run * gap, step, bytes);
        } else {
            pad_shorts(half + 4, 0, width, TILE_PIXELS);
            pad_shorts(half + 2, 0, width, TILE_PIXELS);
            half = (int16_t *)pad_shorts(half, 0, width, TILE_PIXELS);
        }
}

/* The tiles only saturate, to all of int16 or to its upper half. */
SHARED void multiply_shorts(const WindowCall *call, const TileJob *job, Tile *tile, int pixels)
{
    int low = call->shape->to.low, high = call->shape->to.high;
    tile(job);
    if (high == INT16_MAX && (low == 0 || low == INT16_MIN))
        return;
    for (int8_t *pixel = (int8_t *)job->output; pixels > 0; pixels--, pixel += job->stride)
        for (int16_t *x = (int16_t *)(void *)pixel, *end = x + call->shape->filters; x != end; x++)
            *x = (int16_t)least(most(*x, low), high);
}

SHARED void multiply_unbounded(const WindowCall *call, const TileJob *whole, Tile *tile, int pixels)
{
    int32_t sums[TILE_PIXELS * TILE_FILTERS];
    int64_t totals[TILE_PIXELS * TILE_FILTERS];
    TileJob job = *whole;
    job.bias = no_bias;
    job.output = sums;
    for (int first = 0, depth = call->shape->depth; first < call->shape->filters;
         first += TILE_FILTERS) {
        for (int done = 0; done < depth; done += PIECE_DEPTH) {
            job.staged = (const int16_t *)whole->staged + done * pixels;
            job.weights = whole->weights + first * depth + done * TILE_FILTERS;
            job.steps = least(depth - done, PIECE_DEPTH) / STEP_DEPTH - 1;
            tile(&job);
            add_piece(totals, sums, pixels * TILE_FILTERS, done == 0);
        }
        for (int i = 0; i < pixels; i++)
            narrow_to_shorts(call, totals + i * TILE_FILTERS,
                             (int8_t *)whole->output + i * job.stride, first, TILE_FILTERS);
    }
}

METHOD(shorts_unbounded, general, stage_shorts, multiply_unbounded)
METHOD(shorts_signed, shorts_signed, stage_shorts, multiply_shorts)
METHOD(shorts_relu, shorts_relu, stage_shorts, multiply_shorts)
