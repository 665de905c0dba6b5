#include "target/c/kernels/proof.h"

#include <math.h>
#include <stdlib.h>

#include "base/integer.h"

enum { TOO_SMALL = 1, TOO_LARGE = 2, OFFSET_TRIES = 10 };

static float multiply_add(const Isa *isa, float a, float b, float c)
{
    if (!isa->lacks_fma)
        return fmaf(a, b, c);
    volatile float product = a * b; /* so that our own compiler cannot fuse the two */
    return product + c;
}

/* Bisects for an offset near `centre` that `judge` finds neither too small nor too large. */
static bool search_offset(double centre, double radius,
                          int (*judge)(const void *problem, float offset), const void *problem,
                          float *offset)
{
    for (int attempt = 0; attempt < OFFSET_TRIES; attempt++) {
        *offset = (float)centre;
        int verdict = judge(problem, *offset);
        if (verdict == 0 || verdict == (TOO_SMALL | TOO_LARGE))
            return verdict == 0;
        radius /= 2;
        centre += verdict == TOO_SMALL ? radius : -radius;
    }
    return false;
}

static int compare_magnitudes(int64_t got, int64_t want)
{
    if (got == want)
        return 0;
    return llabs(got) < llabs(want) ? TOO_SMALL : TOO_LARGE;
}

/* Both forms rise with the sum, so they agree everywhere if they do at the ends of the range and on
 * both sides of each of the reference's at most 255 steps. */
typedef struct {
    const Isa *isa;
    int32_t (*reference)(int32_t sum, FixedScale scale);
    int32_t sums[2 * 256], results[2 * 256];
    int count;
    int64_t low, high;
    float factor;
} Staircase;

static void add_point(Staircase *stairs, FixedScale scale, int64_t sum)
{
    stairs->sums[stairs->count] = (int32_t)sum;
    stairs->results[stairs->count++] =
        (int32_t)clamped(stairs->reference((int32_t)sum, scale), stairs->low, stairs->high);
}

static void find_steps(Staircase *stairs, FixedScale scale, Range reach, double offset)
{
    add_point(stairs, scale, reach.low);
    add_point(stairs, scale, reach.high);
    double inverse = 1 / fixed_real(scale);
    for (int64_t step = stairs->results[0] + 1; step <= stairs->results[1]; step++) {
        double estimate = (step > 0 ? (double)step - offset : (double)step - 1 + offset) * inverse;
        int64_t sum = clamped((int64_t)ceil(estimate), reach.low + 1, reach.high);
        while (stairs->reference((int32_t)sum, scale) < step)
            sum++;
        while (stairs->reference((int32_t)(sum - 1), scale) >= step)
            sum--;
        add_point(stairs, scale, sum - 1);
        add_point(stairs, scale, sum);
    }
}

static int judge_staircase(const void *problem, float offset)
{
    const Staircase *stairs = problem;
    int verdict = 0;
    for (int i = 0; i < stairs->count; i++) {
        float signed_offset = stairs->sums[i] < 0 && stairs->low < 0 ? -offset : offset;
        int64_t got = (int64_t)multiply_add(stairs->isa, (float)stairs->sums[i], stairs->factor,
                                            signed_offset);
        verdict |= compare_magnitudes(clamped(got, stairs->low, stairs->high), stairs->results[i]);
    }
    return verdict;
}

static bool prove_rounding(const Isa *isa, bool once, FixedScale scale, Range reach,
                           const Narrowing *to, FusedScale *fused)
{
    /* A left shift could wrap, and the float product must fit an int32 after its roundings. Dead
     * channels have biases just past 2^30. */
    enum { LARGEST_SUM = INT32_MAX - (1 << 16) };
    if (scale.shift > 0 || reach.low < -LARGEST_SUM || reach.high > LARGEST_SUM)
        return false;
    double offset = 0.5 + (scale.shift && !once ? ldexp(1, scale.shift - 1) : 0);
    Staircase stairs;
    stairs.reference = once ? fixed_rescale_once : fixed_rescale;
    stairs.isa = isa;
    stairs.count = 0;
    stairs.low = to->low - to->zero;
    stairs.high = to->high - to->zero;
    find_steps(&stairs, scale, reach, offset);

    float nearest = (float)fixed_real(scale);
    const float factors[] = {nearest, nextafterf(nearest, 0), nextafterf(nearest, 2)};
    for (int i = 0; i < COUNT(factors); i++) {
        fused->factor = stairs.factor = factors[i];
        if (search_offset(offset, 0x1p-14, judge_staircase, &stairs, &fused->offset))
            return true;
    }
    return false;
}

bool prove_rescale(const Isa *isa, FixedScale scale, Range reach, const Narrowing *to,
                   FusedScale *fused)
{
    return prove_rounding(isa, false, scale, reach, to, fused);
}

bool prove_rescale_once(const Isa *isa, FixedScale scale, Range reach, const Narrowing *to,
                        FusedScale *fused)
{
    return prove_rounding(isa, true, scale, reach, to, fused);
}

typedef struct {
    const Isa *isa;
    const RescaledAdd *add;
    const float *factors;
    int64_t least[2];      /* the lowest input, less its zero point */
    int32_t terms[2][256]; /* each input, rescaled */
} Pairs;

static int judge_pairs(const void *problem, float offset)
{
    const Pairs *pairs = problem;
    const Narrowing *to = &pairs->add->to;
    int64_t low = to->low - to->zero, high = to->high - to->zero;
    int verdict = 0;
    for (int j = 0; j < 256 && verdict != (TOO_SMALL | TOO_LARGE); j++) {
        float second = (float)(pairs->least[1] + j) * pairs->factors[1];
        for (int i = 0; i < 256; i++) {
            float sum =
                multiply_add(pairs->isa, (float)(pairs->least[0] + i), pairs->factors[0], second);
            int64_t got = (int64_t)(sum + (low < 0 ? copysignf(offset, sum) : offset));
            int64_t want =
                fixed_rescale(pairs->terms[0][i] + pairs->terms[1][j], pairs->add->output_scale);
            verdict |= compare_magnitudes(clamped(got, low, high), clamped(want, low, high));
        }
    }
    return verdict;
}

bool prove_add(const Isa *isa, const RescaledAdd *add, DType dtype, FusedAdd *fused)
{
    Pairs pairs = {.isa = isa, .add = add, .factors = fused->factors};
    for (int side = 0; side < 2; side++) {
        int sign = side && add->subtract ? -1 : 1;
        double real = fixed_real(add->scales[side]) * fixed_real(add->output_scale);
        fused->factors[side] = (float)ldexp(sign * real, (int)add->headroom);
        pairs.least[side] = dtype_range(dtype).low - add->zeros[side];
        for (int i = 0; i < 256; i++)
            pairs.terms[side][i] =
                sign * fixed_rescale((int32_t)((pairs.least[side] + i) * (1 << add->headroom)),
                                     add->scales[side]);
    }
    return search_offset(0.5, 0x1p-14, judge_pairs, &pairs, &fused->offset);
}
