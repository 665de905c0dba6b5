/* The kernels' own multiplications with every operand in a register. Each returns its MACs. */
#include "simd/vector.h"

enum { STEPS = 1000000, SUMS = 12 };

#if defined(__aarch64__)
#define HIDE(vector) __asm__ volatile("" : "+w"(vector))
#else
#define HIDE(vector) __asm__ volatile("" : "+v"(vector))
#endif

double peak_float(void)
{
    VecF32 sums[SUMS] = {0}, x = f32_splat(0);
    for (int step = 0; step < STEPS; step++)
        UNROLLED (i, SUMS) {
            HIDE(x);
            sums[i] = f32_fma(x, x, sums[i]);
            HIDE(sums[i]);
        }
    return (double)STEPS * SUMS * LANES;
}

double peak_integer(void)
{
    VecI32 sums[SUMS] = {0}, x = {0};
    for (int step = 0; step < STEPS; step++)
        UNROLLED (i, SUMS) {
            HIDE(x);
            sums[i] = dot(sums[i], x, x);
            HIDE(sums[i]);
        }
    return (double)STEPS * SUMS * LANES * DOT_DEPTH;
}
