/* A block is 16 channels, or 8. Products are 16 bits wide, and two taps' are added before they are
 * widened, which the compiler has shown to fit. Widening deals the channels out to the vectors of
 * sums in turn, so the bias and the scales are packed in that order.
 *
 * The bias makes up for the zero point, so a tap in the padding reads a vector of those. A tap's
 * detail is 1 if it moves with the pixel and the block, and 0 there. */
#pragma once

#include "cortex_m/depthwise_blocks.h"

/* r0: a tap's address; r1 to r7: the job's first seven fields; r7, r8 and r10, r11: two taps; r12:
 * 2^15; q0 to q3: sums. On the stack lie the six fields from `taps` on, and then the job. */
/* clang-format off */
#define BY_WIDTH(wide, narrow) ".if .Lwidth == 16\n" wide "\n.else\n" narrow "\n.endif\n"

#define LOAD_WEIGHTS(to) BY_WIDTH("vldrb.8 " to ", [r3], #16", "vldrb.s16 " to ", [r3], #8")
#define LOAD_INPUT(to)                                                                             \
    BY_WIDTH("vldrb.8 " to ", [r0]", "vldrb.s16 " to ", [r0]")                                     \
    ".if .Lgeneral\n veor " to ", " to ", q3\n vmovlb.s8 " to ", " to "\n.endif\n"

/* The multiplication by 2^15 adds the upper half of each word. */
#define ADD_WIDENED(products, lower, upper)                                                        \
    "vmovlb.s16 q5, " products "\n"                                                                \
    "vqdmlah.s32 " upper ", " products ", r12\n"                                                   \
    "vadd.i32 " lower ", " lower ", q5\n"

#define FIRST_TAP                                                                                  \
    "mla r0, r8, r4, r7\n"                                                                         \
    LOAD_INPUT("q4") LOAD_WEIGHTS("q5")                                                            \
    BY_WIDTH("vmullb.s8 q6, q4, q5\n vmullt.s8 q4, q4, q5", "vmul.i16 q6, q4, q5")

/* There is no vector to spare for the second input, so it is loaded twice. */
#define TWO_TAPS                                                                                   \
    "ldm r6!, {r7, r8, r10, r11}\n" FIRST_TAP                                                      \
    "mla r0, r11, r4, r10\n"                                                                       \
    LOAD_INPUT("q5") LOAD_WEIGHTS("q7")                                                            \
    BY_WIDTH("vmullb.s8 q5, q5, q7", "vmul.i16 q5, q5, q7")                                        \
    "vadd.i16 q6, q6, q5\n"                                                                        \
    BY_WIDTH("vldrb.8 q5, [r0]\n vmullt.s8 q5, q5, q7\n vadd.i16 q4, q4, q5", "")

#define ADD_PRODUCTS                                                                               \
    BY_WIDTH(ADD_WIDENED("q6", "q0", "q2") ADD_WIDENED("q4", "q1", "q3"), ADD_WIDENED("q6", "q0", "q1"))

#define SCALE_SUMS(x)                                                                              \
    "vldrw.32 q4, [r2], #16\n vldrw.32 q5, [r2], #16\n" REQUANTIZE(x, "q4", "q5", "r11")

#define JOIN_SUMS(lower, upper)                                                                    \
    SCALE_SUMS(lower) SCALE_SUMS(upper)                                                            \
    "vqmovnb.s32 " lower ", " lower "\n"                                                           \
    "vqmovnt.s32 " lower ", " upper "\n"                                                           \
    "vqadd.s16 " lower ", " lower ", r10\n"

#define STORE_BLOCK                                                                                \
    BY_WIDTH(JOIN_SUMS("q0", "q2") JOIN_SUMS("q1", "q3")                                           \
             "vqmovnb.s16 q0, q0\n vqmovnt.s16 q0, q1\n vstrb.8 q0, [r5], #16",                    \
             JOIN_SUMS("q0", "q1") "vqmovnb.s16 q0, q0\n vstrb.16 q0, [r5], #8")

#define BLOCKS(name, width, kind)                                                                  \
    ASSEMBLY(name, BlockJob,                                                                       \
        ".set .Lwidth, " #width "\n" SET_KIND(kind)                                                \
        "push {" KEPT "}\n"                                                                        \
        "vpush {d8-d15}\n"                                                                         \
        "push {r0}\n"                                                                              \
        "ldm r0, {r1-r8, r10, r11, lr}\n"                                                          \
        "push {r6-r8, r10, r11, lr}\n"                                                             \
        "mov r12, #32768\n"                                                                        \
        ".if .Lgeneral\n ldr r8, [r0, #44]\n vdup.8 q3, r8\n.endif\n"                              \
        "1: vldrw.32 q0, [r1], #16\n"                                                              \
        BY_WIDTH("vldrw.32 q2, [r1], #16", "")                                                     \
        "vldrw.32 q1, [r1], #16\n"                                                                 \
        BY_WIDTH("vldrw.32 q3, [r1], #16", "")                                                     \
        "lsrs lr, r7, #1\n"                                                                        \
        "bcc 2f\n"                                                                                 \
        "ldm r6!, {r7, r8}\n" FIRST_TAP ADD_PRODUCTS                                               \
        "2: wls lr, lr, 4f\n"                                                                      \
        "3:\n" TWO_TAPS ADD_PRODUCTS                                                               \
        "le lr, 3b\n"                                                                              \
        "4:\n.if .Lgeneral\n"                                                                      \
        "vst20.32 {q0, q1}, [r5]\n vst21.32 {q0, q1}, [r5]\n"                                      \
        ".else\n"                                                                                  \
        "ldm sp, {r6-r8, r10, r11, lr}\n"                                                          \
        STORE_BLOCK                                                                                \
        "add r4, #.Lwidth\n"                                                                       \
        "cmp r1, r8\n"                                                                             \
        "bne 1b\n"                                                                                 \
        "ldr r0, [sp, #24]\n"                                                                      \
        "ldrd r10, r11, [r0, #48]\n"                                                               \
        "ldm r0, {r1-r3}\n"                                                                        \
        "add r4, r10\n"                                                                            \
        "add r5, r11\n"                                                                            \
        "subs lr, #1\n"                                                                            \
        "str lr, [sp, #20]\n"                                                                      \
        "bne 1b\n"                                                                                 \
        ".endif\n"                                                                                 \
        "add sp, #28\n"                                                                            \
        "vpop {d8-d15}\n"                                                                          \
        "pop {" KEPT "}\n")
/* clang-format on */

#define BLOCK_METHOD(name, width, kind, multiply) \
    BLOCKS(blocks_##name, width, kind)            \
    static const DepthwiseMethod name##_blocks MAYBE_UNUSED = {blocks_##name, multiply, NULL};

BLOCK_METHOD(general, 8, general, multiply_blocks_generally)
BLOCK_METHOD(narrow, 8, quick, NULL)
BLOCK_METHOD(wide, 16, quick, NULL)
BLOCK_METHOD(narrow_once, 8, once, NULL)
BLOCK_METHOD(wide_once, 16, once, NULL)
BLOCK_METHOD(narrow_float, 8, float, NULL)
BLOCK_METHOD(wide_float, 16, float, NULL)

/* The vector of zero points follows the taps. */
INLINE int8_t *padding_of(const WindowCall *call)
{
    return (int8_t *)((Tap *)after_lines(call) + call->shape->depth);
}

INLINE int list_all_taps(const WindowCall *call, Tap *taps, int left, Columns inside)
{
    const ImageShape *image = &call->shape->image;
    int step = image->x.dilation * image->channels, width = image->x.taps;
    int offset = left * image->channels + inside.first * step;
    const Tap padding = {padding_of(call), 0};
    for (int term = call->shape->terms; term > 0; term--)
        for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end; line++) {
            const Tap *first = taps + inside.first, *last = taps + inside.end, *all = taps + width;
            if (*line) {
                while (taps != first)
                    *taps++ = padding;
                for (const int8_t *input = *line + offset; taps != last; input += step)
                    *taps++ = (Tap){input, 1};
            }
            while (taps != all)
                *taps++ = padding;
        }
    return call->shape->depth;
}

SHARED void depthwise_helium(const WindowShape *shape, const void *input, const void *weights,
                             const int32_t *bias, const int32_t *scales, void *output,
                             void *scratch, int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    int channels = shape->filters;
    BlockJob job = {bias,
                    scales,
                    call.weights,
                    0,
                    NULL,
                    (const Tap *)after_lines(&call),
                    shape->depth,
                    bias + channels,
                    shape->to.zero,
                    shape->to.rounding == ROUND_SIGNED,
                    0,
                    shape->flip,
                    (shape->image.x.stride - 1) * channels,
                    shape->to.stride - channels,
                    shape->method.depthwise};
    fill_bytes(padding_of(&call), shape->zero, WIDE_BLOCK);
    for_each_stretch(&call, first, last, list_all_taps, multiply_blocks, &job);
}
