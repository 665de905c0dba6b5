/* The points of Winograd's method, and its transforms of inputs and sums along one axis. */
#pragma once

#include "simd/vector.h"

enum { MAX_POINTS = 6 };

/* For n = 4 the polynomials are sampled at 0, +-5/8, +-3/2 and infinity, which loses less to
 * rounding than the usual +-1 and +-2. */
static const float near_point = 0.625F, far_point = 1.5F;

INLINE VecF32 add_scaled(VecF32 sum, float factor, VecF32 x)
{
    return f32_fma(f32_splat(factor), x, sum);
}

INLINE void transform_input(int n, VecF32 *d)
{
    if (n == 2) {
        VecF32 d1 = d[1], d2 = d[2];
        d[0] -= d2, d[1] = d2 + d1, d[2] = d2 - d1, d[3] -= d1;
        return;
    }
    const float a = near_point, b = far_point;
    VecF32 near_even = add_scaled(d[4], -b * b, d[2]), near_odd = add_scaled(d[3], -b * b, d[1]);
    VecF32 far_even = add_scaled(d[4], -a * a, d[2]), far_odd = add_scaled(d[3], -a * a, d[1]);
    d[0] = add_scaled(add_scaled(d[4], -a * a - b * b, d[2]), a * a * b * b, d[0]);
    d[5] = add_scaled(add_scaled(d[5], -a * a - b * b, d[3]), a * a * b * b, d[1]);
    d[1] = add_scaled(near_even, a, near_odd), d[2] = add_scaled(near_even, -a, near_odd);
    d[3] = add_scaled(far_even, b, far_odd), d[4] = add_scaled(far_even, -b, far_odd);
}

INLINE void transform_output(int n, VecF32 *m)
{
    VecF32 near_sum = m[1] + m[2], near_difference = m[1] - m[2];
    if (n == 2) {
        m[0] += near_sum, m[1] = near_difference + m[3];
        return;
    }
    const float a = near_point, b = far_point;
    VecF32 far_sum = m[3] + m[4], far_difference = m[3] - m[4];
    m[0] += near_sum + far_sum;
    m[1] = add_scaled(near_difference * a, b, far_difference);
    m[2] = add_scaled(near_sum * (a * a), b * b, far_sum);
    m[3] = add_scaled(add_scaled(m[5], a * a * a, near_difference), b * b * b, far_difference);
}
