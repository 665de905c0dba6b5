/* A panel is packed as [depth / 8][column][8]. */
#pragma once

#include "portable/matmul.h"

INLINE int panel_place(int k)
{
    return (k & -PANEL_STEP) * PANEL_COLUMNS + (k & (PANEL_STEP - 1));
}

INLINE int panel_spacing(void)
{
    return PANEL_STEP;
}

/* r0: the job; r1, r11: the row; r2, r4, r6, r8: sums; r3: the panel; r5: where the sums go; r7:
 * the rows that are left; r10: the step. */
/* clang-format off */
#define PANEL_COLUMN(vector, sum)                                                                  \
    "vldrh.16 " vector ", [r3], #16\n vmladava.s16 " sum ", q0, " vector "\n"

ASSEMBLY(multiply_panel, PanelJob,
    "push {" KEPT "}\n"
    "ldrd r10, r11, [r0, #24]\n"
    "ldrd r5, r7, [r0, #32]\n"
    "1: ldm r0, {r2, r4, r6, r8}\n"
    "ldrd r3, r12, [r0, #16]\n"
    "mov r1, r11\n"
    "wlstp.16 lr, r12, 3f\n"
    "2: vldrb.s16 q0, [r1], #8\n"
    PANEL_COLUMN("q1", "r2") PANEL_COLUMN("q2", "r4")
    PANEL_COLUMN("q1", "r6") PANEL_COLUMN("q2", "r8")
    "letp lr, 2b\n"
    "3: stm r5!, {r2, r4, r6, r8}\n"
    "add r11, r10\n"
    "subs r7, #1\n"
    "bne 1b\n"
    "pop {" KEPT "}\n")

typedef struct {
    const int32_t *sums;
    int8_t *output;
    int stride, zero, low, high, rows, multiplier, shift;
} NarrowJob;

ASSEMBLY(narrow_panel_rows, NarrowJob,
    "push {" KEPT "}\n"
    "ldm r0, {r0-r8}\n"
    "vdup.32 q2, r4\n vdup.32 q3, r5\n"
    "mov r4, #1\n"
    "dls lr, r6\n"
    "1: vldrw.32 q0, [r0], #16\n"
    RESCALE_BY_ONE_SCALE("q0", "r7", "r8", "r4")
    "vadd.i32 q0, q0, r3\n vmax.s32 q0, q0, q2\n vmin.s32 q0, q0, q3\n"
    "vstrb.32 q0, [r1]\n"
    "add r1, r2\n"
    "le lr, 1b\n"
    "pop {" KEPT "}\n")
/* clang-format on */

SHARED void narrow_panel_quickly(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                                 int8_t *output, int rows)
{
    NarrowJob job = {sums,     output, to->stride, to->zero, to->low,
                     to->high, rows,   scales[0],  scales[1]};
    narrow_panel_rows(&job);
}
