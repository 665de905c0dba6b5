/* A float total stops growing evenly once it is much larger than its terms. So the sums of a long
 * loop leave their registers after each block of terms, and are added up in blocks of blocks. */
#pragma once

#include "exact_math.h"
#include "shapes/sums.h"
#include "simd/vector.h"

/* The terms in a block of a long sum. */
enum { SUM_BLOCK = 64, PRODUCT_BLOCK = 256 };
enum { SUM_LEVELS = 5, BLOCKS_IN_LEVEL = 32 };

typedef struct {
    VecF32 (*totals)[SUM_LEVELS];
    int count, block;
    int terms, blocks; /* in the registers; taken from them so far */
} LongSum;

/* `totals` is room for `count` sums. */
INLINE LongSum long_sum_begin(VecF32 (*totals)[SUM_LEVELS], int count, int block)
{
    UNROLLED (i, count)
        UNROLLED (level, SUM_LEVELS)
            totals[i][level] = f32_splat(0);
    return (LongSum){totals, count, block, 0, 0};
}

/* Follows the addition of `terms` more terms, a block at most, to each of `sums`. */
INLINE void long_sum_step(LongSum *sum, VecF32 *sums, int terms)
{
    sum->terms += terms;
    if (sum->terms < sum->block)
        return;
    sum->terms = 0;
    UNROLLED (i, sum->count) {
        sum->totals[i][0] += sums[i];
        sums[i] = f32_splat(0);
    }
    int blocks = ++sum->blocks;
    for (int level = 1; level < SUM_LEVELS && blocks % BLOCKS_IN_LEVEL == 0; level++) {
        blocks /= BLOCKS_IN_LEVEL;
        for (int i = 0; i < sum->count; i++) {
            sum->totals[i][level] += sum->totals[i][level - 1];
            sum->totals[i][level - 1] = f32_splat(0);
        }
    }
}

/* Leaves the whole of each sum in `sums`. */
INLINE void long_sum_end(const LongSum *sum, VecF32 *sums)
{
    UNROLLED (i, sum->count)
        UNROLLED (level, SUM_LEVELS)
            sums[i] += sum->totals[i][level];
}
