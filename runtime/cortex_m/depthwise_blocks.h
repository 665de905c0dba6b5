/* Depthwise convolutions in blocks of channels, around a core's own assembly. */
#pragma once

#include "portable/depthwise.h"

#ifdef HELIUM_KERNELS

enum { LEAST_BLOCK = 8, WIDE_BLOCK = 16 };

typedef struct {
    const int32_t *bias, *scales;
    const int8_t *weights;
    int offset;   /* added to each tap's input */
    void *output; /* in the general variant, one block's sums */
    const Tap *taps;
    int count;
    const int32_t *bias_end;
    int zero, is_signed, pixels, flip;
    int input_gap, output_gap; /* from the end of one pixel to the start of the next */
    const struct DepthwiseMethod *method;
} BlockJob;

#else

enum { LEAST_BLOCK = 4 };

typedef struct {
    const int32_t *bias, *scales;
    void *output; /* in the general variant, one block's sums */
    const int32_t *bias_end;
    int block_bytes;
    const Tap *taps;
    int count;
    int offset; /* added to each tap's input */
    const int8_t *weights;
    uint32_t zeros; /* minus the zero point, in both halves */
    uint32_t flips;
    int pixels, input_gap, output_gap; /* from the end of one pixel to the start of the next */
    const struct DepthwiseMethod *method;
} BlockJob;

#endif

typedef void Blocks(const BlockJob *job);

typedef struct DepthwiseMethod {
    Blocks *blocks;
    /* NULL where the blocks do it all. */
    void (*multiply)(const WindowCall *call, const BlockJob *job, Blocks *blocks);
    /* For pixels that do not start on a word; NULL where that makes no difference. */
    const struct DepthwiseMethod *unaligned;
} DepthwiseMethod;

SHARED void multiply_blocks_generally(const WindowCall *call, const BlockJob *whole, Blocks *blocks)
{
    const WindowShape *shape = call->shape;
    int32_t sums[LEAST_BLOCK];
    BlockJob job = *whole;
    job.output = sums;
    for (int pixel = 0; pixel < job.pixels; pixel++)
        for (int lane = 0; lane < shape->filters; lane += LEAST_BLOCK) {
            int first = least(lane, shape->filters - LEAST_BLOCK);
            job.bias = call->bias + lane;
            job.weights = call->weights + lane * shape->depth;
            job.offset = pixel * shape->image.x.stride * shape->filters + first;
            blocks(&job);
            narrow_sums(&shape->to, sums, call->scales ? call->scales + 2 * lane : NULL,
                        (int8_t *)whole->output + pixel * shape->to.stride, first, LEAST_BLOCK);
        }
}

INLINE void multiply_blocks(const WindowCall *call, const Stretch *stretch, void *context)
{
    BlockJob *job = (BlockJob *)context;
    const DepthwiseMethod *method = job->method;
    job->count = stretch->count;
    job->pixels = stretch->pixels;
    job->output = stretch->output;
    if (method->multiply)
        method->multiply(call, job, method->blocks);
    else
        method->blocks(job);
}
