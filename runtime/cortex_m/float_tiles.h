/* Float convolutions, depthwise convolutions and maximum pools on Helium. A tile is up to three
 * pixels by eight channels, which stay in registers from the bias to the clamp. Weights are packed
 * as in product_f32.h, and taps in the padding are left out. */
#pragma once

#include "exact_math.h"
#include "portable/window.h"
#include "shapes/cortex_m/product_f32.h"

typedef enum { FLOATS_DENSE, FLOATS_DEPTHWISE, FLOATS_MAXIMUM } FloatKind;

/* Distances are in bytes. */
typedef struct {
    const int8_t **lines;
    int offset, step; /* to the first pixel's window in a line, and on to the next pixel's */
    int count, gap;   /* of the terms in a line, and from one to the next */
    const float *weights, *bias;
    int line_weights;
    const int8_t **lines_end;
    const float *residual;
    int pixel_bytes;
    float low, high;
    float *output;
    int stride;
} FloatJob;

typedef void FloatTile(const FloatJob *job);

#if __ARM_FEATURE_MVE & 2

/* r0: the job; r1: lines; r2 to r4: the pixels' inputs; r5, r10: the weights of this term and of
 * this line; r11: the first channel, in bytes; q0 to q5: sums. */
/* clang-format off */
#define IF_THREE(text) ".if .Lpixels == 3\n" text "\n.endif\n"

#define EACH_SUM(ONE) ONE("q0") ONE("q1") IF_THREE(ONE("q2") ONE("q3") ONE("q4") ONE("q5"))

#define EACH_FLOAT_PIXEL(ONE) ONE("q0", "q1") IF_THREE(ONE("q2", "q3") ONE("q4", "q5"))

#define LOAD_BIAS(lower, upper) "vldrw.32 " lower ", [r12]\n vldrw.32 " upper ", [r12, #16]\n"
#define START_AT_BIAS "ldr r12, [r0, #24]\n add r12, r11\n" EACH_FLOAT_PIXEL(LOAD_BIAS)

#define SET_LEAST(sum) "vdup.32 " sum ", r12\n"
#define START_AT_LEAST "mov r12, #0\n movt r12, #0xff80\n" EACH_SUM(SET_LEAST)

#define DENSE_TERM                                                                                 \
    "vldrw.32 q6, [r5], #16\n"                                                                     \
    "ldr r6, [r2], #4\n vfma.f32 q0, q6, r6\n"                                                     \
    IF_THREE("ldr r7, [r3], #4\n vfma.f32 q2, q6, r7\n ldr r8, [r4], #4\n vfma.f32 q4, q6, r8")    \
    "vldrw.32 q7, [r5], #16\n vfma.f32 q1, q7, r6\n"                                               \
    IF_THREE("vfma.f32 q3, q7, r7\n vfma.f32 q5, q7, r8")

#define HALF_A_TAP(TAKE, at, a, b, c)                                                              \
    "vldrw.32 q7, [r2, #" at "]\n" TAKE(a)                                                         \
    IF_THREE("vldrw.32 q7, [r3, #" at "]\n" TAKE(b) "vldrw.32 q7, [r4, #" at "]\n" TAKE(c))

#define WHOLE_TAP(TAKE, before_half)                                                               \
    before_half HALF_A_TAP(TAKE, "0", "q0", "q2", "q4")                                            \
    before_half HALF_A_TAP(TAKE, "16", "q1", "q3", "q5")                                           \
    "add r2, r8\n" IF_THREE("add r3, r8\n add r4, r8")

#define ADD_PRODUCT(sum) "vfma.f32 " sum ", q7, q6\n"
/* A NaN stays, and counts as larger than any number. */
#define KEEP_LARGER(sum)                                                                           \
    "vptt.f32 eq, " sum ", " sum "\n vcmpt.f32 lt, " sum ", q7\n vorrt " sum ", q7, q7\n"

#define ADD_RESIDUAL(lower, upper)                                                                 \
    "vldrw.32 q6, [r2]\n vadd.f32 " lower ", " lower ", q6\n"                                      \
    "vldrw.32 q7, [r2, #16]\n vadd.f32 " upper ", " upper ", q7\n add r2, r3\n"

#define RAISE_TO_LOW(sum) "vpt.f32 gt, q6, " sum "\n vdupt.32 " sum ", r6\n"
#define LOWER_TO_HIGH(sum) "vpt.f32 gt, " sum ", r7\n vdupt.32 " sum ", r7\n"

#define STORE_FLOATS(lower, upper)                                                                 \
    "vstrw.32 " lower ", [r2]\n vstrw.32 " upper ", [r2, #16]\n add r2, r4\n"

#define FLOAT_TILE(name, pixels, kind, start, term)                                                \
    ASSEMBLY(name, FloatJob,                                                                       \
        ".set .Lpixels, " #pixels "\n"                                                             \
        "push {" KEPT "}\n"                                                                        \
        "vpush {d8-d15}\n"                                                                         \
        "mov r11, #0\n"                                                                            \
        "ldr r10, [r0, #20]\n"                                                                     \
        "1:\n" start                                                                               \
        "ldr r1, [r0]\n"                                                                           \
        "2: ldr r2, [r1], #4\n"                                                                    \
        "cmp r2, #0\n"                                                                             \
        "beq 4f\n"                                                                                 \
        "ldrd r6, r7, [r0, #4]\n"                                                                  \
        "ldrd lr, r8, [r0, #12]\n"                                                                 \
        "add r2, r6\n"                                                                             \
        ".ifnc " #kind ",FLOATS_DENSE\n add r2, r11\n.endif\n"                                     \
        IF_THREE("add r3, r2, r7\n add r4, r3, r7")                                                \
        "mov r5, r10\n"                                                                            \
        "wls lr, lr, 4f\n"                                                                         \
        "3:\n" term "le lr, 3b\n"                                                                  \
        "4: ldrd r6, r7, [r0, #28]\n"                                                              \
        "add r10, r6\n"                                                                            \
        "cmp r1, r7\n"                                                                             \
        "bne 2b\n"                                                                                 \
        "ldrd r2, r3, [r0, #36]\n"                                                                 \
        "cbz r2, 5f\n"                                                                             \
        "add r2, r11\n" EACH_FLOAT_PIXEL(ADD_RESIDUAL)                                             \
        "5: ldrd r6, r7, [r0, #44]\n"                                                              \
        "vdup.32 q6, r6\n" EACH_SUM(RAISE_TO_LOW)                                                  \
        "cmp r7, #0x7f800000\n"                                                                    \
        "beq 6f\n" EACH_SUM(LOWER_TO_HIGH)                                                         \
        "6: ldrd r2, r4, [r0, #52]\n"                                                              \
        "add r2, r11\n" EACH_FLOAT_PIXEL(STORE_FLOATS)                                             \
        "ldr r3, [r0, #40]\n"                                                                      \
        "add r11, #32\n"                                                                           \
        "cmp r11, r3\n"                                                                            \
        "bne 1b\n"                                                                                 \
        "vpop {d8-d15}\n"                                                                          \
        "pop {" KEPT "}\n")
/* clang-format on */

#else

/* For a core whose Helium has only integers. */
SHARED void float_tile_in_c(const FloatJob *job, FloatKind kind, int pixel, int channel)
{
    int lane = channel % FLOAT_FILTERS, lines = (int)(job->lines_end - job->lines);
    float sum = kind == FLOATS_MAXIMUM ? -__builtin_inff() : job->bias[channel];
    for (int y = 0; y < lines; y++)
        for (int k = 0; job->lines[y] && k < job->count; k++) {
            const void *term = job->lines[y] + job->offset + pixel * job->step + k * job->gap;
            float x = ((const float *)term)[kind == FLOATS_DENSE ? 0 : channel];
            int line = (channel / FLOAT_FILTERS * lines + y) * job->line_weights / 4;
            if (kind != FLOATS_MAXIMUM)
                sum += x * job->weights[line + k * FLOAT_FILTERS + lane];
            else if (x > sum || x != x)
                sum = x;
        }
    sum += job->residual ? job->residual[pixel * job->pixel_bytes / 4 + channel] : 0;
    sum = sum < job->low ? job->low : sum;
    job->output[pixel * job->stride / 4 + channel] = sum > job->high ? job->high : sum;
}

#define FLOAT_TILE(name, pixels, kind, start, term)                          \
    SHARED void name(const FloatJob *job)                                    \
    {                                                                        \
        for (int pixel = 0; pixel < (pixels); pixel++)                       \
            for (int channel = 0; channel < job->pixel_bytes / 4; channel++) \
                float_tile_in_c(job, kind, pixel, channel);                  \
    }

#endif

INLINE void pass_float_pixels(FloatJob *job, int pixels)
{
    job->offset += pixels * job->step;
    job->output += pixels * job->stride / 4;
    job->residual = job->residual ? job->residual + pixels * job->pixel_bytes / 4 : NULL;
}

/* Pixels whose windows are whole go three at a time. */
SHARED void float_row(const FloatShape *shape, FloatJob *job, const float *weights, FloatTile *one,
                      FloatTile *three)
{
    const AxisShape *axis = &shape->image.x;
    int channels = shape->image.channels, depth = shape->is_depthwise ? 1 : channels;
    for (int x = 0, pixels; x < axis->out; x += pixels) {
        int left = source_of(axis, x, 0), room = axis->in - span_of(axis, 1) - left;
        Columns inside = {0, axis->taps};
        pixels = 1;
        if (left >= 0 && room >= 0)
            pixels = least(room / axis->stride + 1, axis->out - x);
        else
            inside = columns_inside(axis, x);
        job->offset = source_of(axis, x, inside.first) * channels * 4;
        job->count = most(inside.end - inside.first, 0) * depth;
        job->weights = weights ? weights + inside.first * depth * FLOAT_FILTERS : NULL;
        for (int rest = pixels, done; rest > 0; rest -= done) {
            done = rest >= 3 ? 3 : 1;
            (done == 3 ? three : one)(job);
            pass_float_pixels(job, done);
        }
    }
}

INLINE void float_rows(const FloatShape *shape, const float *input, const float *weights,
                       const float *bias, const float *residual, float *output, void *scratch,
                       int first, int last, FloatTile *one, FloatTile *three)
{
    const ImageShape *image = &shape->image;
    const int8_t **lines = (const int8_t **)scratch;
    int width = image->x.out, bytes = 4 * image->channels;
    FloatJob job = {lines,
                    0,
                    image->x.stride * bytes,
                    0,
                    shape->is_depthwise ? image->x.dilation * bytes : 4,
                    NULL,
                    bias,
                    image->x.taps * (shape->is_depthwise ? 4 : bytes) * FLOAT_FILTERS,
                    lines + image->y.taps,
                    NULL,
                    4 * shape->filters,
                    shape->low,
                    shape->high,
                    NULL,
                    4 * shape->stride};
    for (int row = first; row < last; row++) {
        find_lines(image, input, shape->input_rows, image->x.in * bytes, row, lines);
        job.output = output + ring_offset(row, shape->output_rows, width * shape->stride);
        if (residual)
            job.residual =
                residual + ring_offset(row, shape->residual_rows, width * shape->filters);
        float_row(shape, &job, weights, one, three);
    }
}

#define FLOAT_KERNEL(name, kind, start, term)                                                     \
    FLOAT_TILE(name##_1, 1, kind, start, term)                                                    \
    FLOAT_TILE(name##_3, 3, kind, start, term)                                                    \
    SHARED void name(const FloatShape *shape, const float *input, const float *weights,           \
                     const float *bias, const float *residual, float *output, void *scratch,      \
                     int first, int last)                                                         \
    {                                                                                             \
        float_rows(shape, input, weights, bias, residual, output, scratch, first, last, name##_1, \
                   name##_3);                                                                     \
    }

FLOAT_KERNEL(tiled_dense_f32, FLOATS_DENSE, START_AT_BIAS, DENSE_TERM)
FLOAT_KERNEL(tiled_lanes_f32, FLOATS_DEPTHWISE, START_AT_BIAS,
             WHOLE_TAP(ADD_PRODUCT, "vldrw.32 q6, [r5], #16\n"))
FLOAT_KERNEL(tiled_maximum_f32, FLOATS_MAXIMUM, START_AT_LEAST, WHOLE_TAP(KEEP_LARGER, ""))
