/* A panel is packed as [depth / 4][depth % 2][column][depth / 2 % 2], which is how the bytes of a
 * word are widened. */
#pragma once

#include "portable/matmul.h"

INLINE int panel_place(int k)
{
    return (k & -4) * 4 + (k & 1) * 8 + (k >> 1 & 1);
}

INLINE int panel_spacing(void)
{
    return 2;
}

/* r0: the panel; r1: the row; r2, r3: its values; r4 to r7: the panel's; r8, r10 to r12: sums; lr:
 * the end of the row. On the stack lies the job. */
/* clang-format off */
#define PANEL_PAIR(pair)                                                                           \
    "ldm r0!, {r4-r7}\n"                                                                           \
    "smlad r8, " pair ", r4, r8\n smlad r10, " pair ", r5, r10\n"                                  \
    "smlad r11, " pair ", r6, r11\n smlad r12, " pair ", r7, r12\n"

ASSEMBLY(multiply_panel_words, PanelJob,
    "push {" KEPT "}\n"
    "ldm r0, {r1-r8, r10, r11}\n"
    "push {r1-r8, r10, r11}\n"
    "mov r1, r8\n"
    "1: ldm sp, {r8, r10-r12}\n"
    "ldrd r0, lr, [sp, #16]\n"
    "add lr, r1\n"
    "2: ldr r3, [r1], #4\n"
    "sxtb16 r2, r3\n" PANEL_PAIR("r2")
    "sxtb16 r3, r3, ror #8\n" PANEL_PAIR("r3")
    "cmp r1, lr\n"
    "bne 2b\n"
    "add r0, sp, #24\n"
    "ldm r0, {r2-r5}\n"
    "stm r4!, {r8, r10-r12}\n"
    "add r1, r3, r2\n"
    "subs r5, #1\n"
    "stm r0, {r2, r3, r4, r5}\n"
    "str r1, [sp, #28]\n"
    "bne 1b\n"
    "add sp, #40\n"
    "pop {" KEPT "}\n")
/* clang-format on */

SHARED void multiply_panel(const PanelJob *job)
{
    if (is_aligned(job->left) && (job->depth | job->step) % 4 == 0)
        multiply_panel_words(job);
    else
        multiply_panel_in_c(job);
}

SHARED void narrow_panel_quickly(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                                 int8_t *output, int rows)
{
    int shift = -scales[1], stride = to->stride;
    int32_t multiplier = scales[0], half = half_step(to->zero, shift);
    for (int8_t *row = output, *end = row + rows * stride; row != end; row += stride)
        UNROLLED (i, PANEL_COLUMNS)
            row[i] = saturated_byte(rescale_doubled(2 * *sums++, multiplier, half, shift));
    if (to->high - to->low < UINT8_MAX)
        clamp_pixels(to, output, rows, PANEL_COLUMNS);
}
