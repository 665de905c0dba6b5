/* A tile is two pixels by four filters, summed by dot products into eight scalar registers. Pixels
 * of a pointwise layer are read where they lie. Weights are packed as [4 filters][depth /
 * 16][4][16]. For the quick variant, each four filters' scales follow their bias. */
#pragma once

#include "portable/convolution.h"

enum { TILE_PIXELS = 2, TILE_FILTERS = 4, STEP_DEPTH = 16 };

typedef struct {
    const int8_t *input;
    int input_stride, steps, tiles;
    void *output; /* in the general variant, one tile's sums */
    int stride, zero, is_signed;
    const int32_t *bias_end;
    const int8_t *weights;
    const int32_t *bias;
    int output_gap; /* from the end of one pixel to the start of the next */
} TileJob;

/* r0, r2, r4, r6 and r8, r10, r12, lr: the two pixels' sums; r1, r3: their inputs; r5: weights;
 * r7: trips; r11: bias and scales. On the stack lie the two inputs, the trips and the loop's
 * entry; from 16 on the two outputs, the zero point, is_signed and bias_end; at 36 the tiles that
 * are left, and at 40 the job. */
/* clang-format off */
#define IF_TWO(text) ".if .Lpixels == 2\n" text "\n.endif\n"

#define DOT_BYTES(w, first, second)                                                                \
    "vldrb.8 " w ", [r5], #16\n"                                                                   \
    "vmladava.s8 " first ", q0, " w "\n"                                                           \
    IF_TWO("vmladava.s8 " second ", q1, " w)

#define TILE_STEP(DOT)                                                                             \
    "vldrb.8 q0, [r1], #16\n" IF_TWO("vldrb.8 q1, [r3], #16")                                      \
    DOT("q2", "r0", "r8") DOT("q3", "r2", "r10") DOT("q2", "r4", "r12") DOT("q3", "r6", "lr")

/* Leaves the two pixels' rounded sums in q0 and q1. */
#define SCALE_TILE                                                                                 \
    "vmov q0[2], q0[0], r0, r4\n vmov q0[3], q0[1], r2, r6\n"                                      \
    IF_TWO("vmov q1[2], q1[0], r8, r12\n vmov q1[3], q1[1], r10, lr")                              \
    "add r0, sp, #16\n"                                                                            \
    "vldrw.32 q2, [r11], #16\n"                                                                    \
    "ldm r0, {r0-r4}\n"                                                                            \
    "vldrw.32 q3, [r11], #16\n"                                                                    \
    REQUANTIZE("q0", "q2", "q3", "r3")                                                             \
    IF_TWO(REQUANTIZE("q1", "q2", "q3", "r3"))

/* The same in the halves of q0's words. */
#define ROUND_SUMS SCALE_TILE "vqmovnb.s32 q0, q0\n" IF_TWO("vqmovnt.s32 q0, q1")

#define STORE_BYTES                                                                                \
    ROUND_SUMS                                                                                     \
    "vqadd.s16 q0, q0, r2\n"                                                                       \
    "vqmovnb.s16 q0, q0\n"                                                                         \
    "vstrb.32 q0, [r0], #4\n"                                                                      \
    IF_TWO("vrev32.16 q1, q0\n vstrb.32 q1, [r1], #4")                                             \
    "strd r0, r1, [sp, #16]\n"

/* Moves the inputs and outputs on by a tile, and returns to the first filters. */
#define NEXT_TILE                                                                                  \
    "ldr r12, [sp, #40]\n"                                                                         \
    "ldr r2, [r12, #20]\n"                                                                         \
    "add r3, r12, #36\n"                                                                           \
    "ldm r3, {r5, r11, lr}\n"                                                                      \
    "add r0, r1, lr\n"                                                                             \
    "add r1, r0, r2\n"                                                                             \
    "strd r0, r1, [sp, #16]\n"                                                                     \
    "ldr r2, [r12, #4]\n"                                                                          \
    "ldr r0, [sp, #4]\n"                                                                           \
    "add r0, r2\n"                                                                                 \
    "add r1, r0, r2\n"                                                                             \
    "strd r0, r1, [sp]\n"

#define TILE(name, pixels, kind, DOT, store)                                                       \
    ASSEMBLY(name, TileJob,                                                                        \
        ".set .Lpixels, " #pixels "\n" SET_KIND(kind)                                              \
        "push {r0, " KEPT "}\n"                                                                    \
        "ldm r0!, {r1-r3, r11}\n"                                                                  \
        "ldm r0!, {r5-r8, r10}\n"                                                                  \
        "add r2, r1\n"                                                                             \
        "add r6, r5\n"                                                                             \
        "sub r3, #1\n and r12, r3, #7\n add r12, #1\n lsr r3, r3, #3\n"                            \
        FIND_ENTRY("r12", "r4", "lr")                                                              \
        "push {r1-r8, r10, r11}\n"                                                                 \
        "ldrd r5, r11, [r0]\n"                                                                     \
        "1:\n" IF_TWO("ldm r11, {r8, r10, r12, lr}")                                               \
        "ldm r11!, {r0, r2, r4, r6}\n"                                                             \
        "ldm sp, {r1, r3, r7, pc}\n"                                                               \
        LOOP_BODY("8", TILE_STEP(DOT))                                                             \
        "subs r7, r7, #1\n"                                                                        \
        "bpl 2b\n"                                                                                 \
        ".if .Lgeneral\n"                                                                          \
        "ldr r1, [sp, #16]\n"                                                                      \
        "stm r1, {r0, r2, r4, r6, r8, r10, r12, lr}\n"                                             \
        ".else\n"                                                                                  \
        store                                                                                      \
        "cmp r11, r4\n"                                                                            \
        "bne 1b\n"                                                                                 \
        IF_TWO("ldr r2, [sp, #36]\n subs r2, r2, #1\n str r2, [sp, #36]\n beq 4f\n"                \
               NEXT_TILE "b 1b")                                                                   \
        ".endif\n"                                                                                 \
        "4: add sp, #44\n"                                                                         \
        "pop {" KEPT "}\n")
/* clang-format on */

#define TILES(kind)                                        \
    TILE(tile_##kind##_1, 1, kind, DOT_BYTES, STORE_BYTES) \
    TILE(tile_##kind##_2, 2, kind, DOT_BYTES, STORE_BYTES)

TILES(general)
TILES(quick)
TILES(once)
TILES(float)

typedef void Tile(const TileJob *job);

typedef struct ConvolutionMethod {
    Tile *tiles[TILE_PIXELS]; /* by the number of pixels, less one */
    /* NULL for a pointwise layer. */
    void (*stage)(const WindowCall *call, Span *span, int8_t *patches, int pixels);
    /* NULL where a tile narrows its own sums. */
    void (*multiply)(const WindowCall *call, const TileJob *job, Tile *tile, int pixels);
} ConvolutionMethod;

/* Copies `count` runs that lie `step` apart to places `depth` apart. */
INLINE void copy_runs(int8_t *to, int depth, const int8_t *from, int step, int run, int count)
{
    /* Each run is a loop of its own, which leaves the pointers whole vectors further on. */
    int passed = (run + STEP_DEPTH - 1) & -STEP_DEPTH;
    __asm__ volatile("1: dlstp.8 lr, %3\n"
                     "2: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 2b\n"
                     "add %0, %4\n add %1, %5\n subs %2, #1\n bne 1b"
                     : "+&r"(to), "+&r"(from), "+&r"(count)
                     : "r"(run), "r"(depth - passed), "r"(step - passed)
                     : "lr", "q0", "cc", "memory");
}

SHARED void stage_inside(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, pixels), depth = call->shape->depth;
    int run = image->x.taps * image->channels, step = image->x.stride * image->channels;
    for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end;
         line++, patches += run)
        if (*line)
            copy_runs(patches, depth, *line + offset, step, run, pixels);
        else
            for (int i = 0; i < pixels; i++)
                fill_bytes(patches + i * depth, call->shape->zero, run);
}

SHARED void stage_bytes(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    for (int count; pixels > 0; pixels -= count, patches += count * call->shape->depth) {
        count = least(pixels_inside(call->shape, span), pixels);
        if (count)
            stage_inside(call, span, patches, count);
        else
            gather_bytes(call, span, patches);
        count = most(count, 1);
    }
}

SHARED void stage_taps_inside(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, pixels), depth = call->shape->depth;
    int run = image->channels, taps = image->x.taps;
    int step = image->x.stride * run, gap = image->x.dilation * run;
    for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end;
         line++, patches += taps * run)
        if (*line)
            for (int tap = 0; tap < taps; tap++)
                copy_runs(patches + tap * run, depth, *line + offset + tap * gap, step, run,
                          pixels);
        else
            for (int i = 0; i < pixels; i++)
                fill_bytes(patches + i * depth, call->shape->zero, taps * run);
}

/* For a dilated window, which is how a group sees its channels too. */
SHARED void stage_taps(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    for (int count; pixels > 0; pixels -= count, patches += count * call->shape->depth) {
        count = least(dilated_pixels_inside(call->shape, span), pixels);
        if (count)
            stage_taps_inside(call, span, patches, count);
        else
            gather_bytes(call, span, patches);
        count = most(count, 1);
    }
}

SHARED void stage_any(const WindowCall *call, Span *span, int8_t *patches, int pixels)
{
    for (int i = 0; i < pixels; i++)
        gather_any(call, span, patches + i * call->shape->depth);
}

SHARED void multiply_generally(const WindowCall *call, const TileJob *whole, Tile *tile, int pixels)
{
    int32_t sums[TILE_PIXELS * TILE_FILTERS];
    int8_t *output = (int8_t *)whole->output;
    TileJob job = *whole;
    job.output = sums;
    for (; job.tiles > 0; job.tiles--) {
        for (int first = 0; first < call->shape->filters; first += TILE_FILTERS) {
            job.bias = call->bias + first;
            job.weights = call->weights + first * call->shape->depth;
            tile(&job);
            narrow_tile(call, sums, output, pixels, first, TILE_FILTERS);
        }
        job.input += pixels * job.input_stride;
        output += pixels * job.stride;
    }
}

/* Points the job at the next pixels, as many as one call of a tile can do, and returns their
 * number. Those of a pointwise layer are copied only where their whole vectors would reach past the
 * span. */
INLINE int aim_job(const WindowCall *call, Span *span, TileJob *job, int left)
{
    int8_t *patches = (int8_t *)after_lines(call);
    const ConvolutionMethod *method = call->shape->method.convolution;
    int depth = call->shape->depth, channels = call->shape->image.channels;
    int pixels = least(left, TILE_PIXELS);
    job->input = patches;
    job->input_stride = depth;
    job->tiles = 1;
    if (method->stage) {
        job->tiles = least(left, call->shape->staged_pixels) / pixels;
        method->stage(call, span, patches, job->tiles * pixels);
        return job->tiles * pixels;
    }
    int safe = left - ceiling(depth - channels, channels);
    if (safe < pixels) {
        for (int i = 0; i < pixels; i++)
            copy_pixel(call, span, patches + i * depth);
        return pixels;
    }
    job->input = span->input;
    job->input_stride = channels;
    job->tiles = safe / pixels;
    span->input += job->tiles * pixels * channels;
    return job->tiles * pixels;
}

#define METHOD(name, kind, stage, multiply)              \
    static const ConvolutionMethod name MAYBE_UNUSED = { \
        {tile_##kind##_1, tile_##kind##_2}, stage, multiply};

#define METHODS(kind, multiply)                                   \
    static const ConvolutionMethod kind##_vector MAYBE_UNUSED = { \
        {tile_##kind##_1}, NULL, multiply};                       \
    METHOD(kind##_pointwise, kind, NULL, multiply)                \
    METHOD(kind##_taps, kind, stage_taps, multiply)               \
    METHOD(kind##_bytes, kind, stage_bytes, multiply)             \
    METHOD(kind##_any, kind, stage_any, multiply)

METHODS(general, multiply_generally)
METHODS(quick, NULL)
METHODS(once, NULL)
METHODS(float, NULL)

SHARED void convolution_helium(const WindowShape *shape, const void *input, const void *weights,
                               const int32_t *bias, const int32_t *scales, void *output,
                               void *scratch, int first, int last)
{
    const ConvolutionMethod *method = shape->method.convolution;
    const ResultShape *to = &shape->to;
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    TileJob job = {NULL,
                   0,
                   shape->depth / STEP_DEPTH,
                   0,
                   NULL,
                   to->stride,
                   to->zero,
                   to->rounding == ROUND_SIGNED,
                   method->multiply ? NULL : bias + 3 * shape->filters,
                   call.weights,
                   bias,
                   to->stride - shape->filters};
    while (first < last) {
        Span span = span_from(&call, &first, last, !method->stage);
        job.output = span.output;
        for (int left = span.pixels, done; left > 0; left -= done) {
            int pixels = least(left, TILE_PIXELS);
            done = aim_job(&call, &span, &job, left);
            if (method->multiply)
                method->multiply(&call, &job, method->tiles[pixels - 1], pixels);
            else
                method->tiles[pixels - 1](&job);
            job.output = (int8_t *)job.output + done * job.stride;
        }
        if (is_left_to_clamp(to))
            clamp_pixels(to, span.output, span.pixels, shape->filters);
    }
}
