/* A proof looks only at the steps of a staircase. These tests try every sum instead, against
 * TensorFlow Lite's two roundings, written out in floating point. */
#include "unit.h"

#include <math.h>

#include "base/integer.h"
#include "target/c/kernels/proof.h"

static int64_t double_rounding(int64_t sum, FixedScale scale)
{
    double high = floor((double)(sum * scale.multiplier + (1 << 30)) / 0x1p31);
    return llround(ldexp(high, scale.shift));
}

static const Isa fusing = {0}, not_fusing = {.lacks_fma = true};

static void try_every_sum(const Isa *isa, FixedScale scale, Range reach, const Narrowing *to,
                          FusedScale fused)
{
    int64_t low = to->low - to->zero, high = to->high - to->zero, wrong = 0;
    for (int64_t sum = reach.low; sum <= reach.high; sum++) {
        float offset = sum < 0 && low < 0 ? -fused.offset : fused.offset;
        volatile float product = (float)sum * fused.factor;
        int64_t got =
            (int64_t)(isa->lacks_fma ? product + offset : fmaf((float)sum, fused.factor, offset));
        wrong += clamped(got, low, high) != clamped(double_rounding(sum, scale), low, high);
    }
    assert_int_equal(wrong, 0);
}

static void try_many_scales(const Isa *isa)
{
    enum { SCALES = 120 };
    const Range reach = {-100000, 100000};
    int proved = 0;
    for (int i = 0; i < SCALES; i++) {
        /* Every third is a power of two, where ties are common. */
        FixedScale scale = fixed_scale(i % 3 ? pow(0.94, i) * 0.9 : ldexp(1, -1 - i % 11));
        Narrowing to = narrowing_to(DTYPE_INT8, i % 2 ? -128 : i - 60);
        FusedScale fused;
        if (prove_rescale(isa, scale, reach, &to, &fused)) {
            try_every_sum(isa, scale, reach, &to, fused);
            proved++;
        }
    }
    /* A sixth are powers of two with negative results, whose ties no one offset can serve. */
    assert_in_range(proved, SCALES * 5 / 6, SCALES);
}

static void a_proved_scale_is_right_for_every_sum(void **state)
{
    (void)state;
    try_many_scales(&fusing);
    try_many_scales(&not_fusing);
}

static void a_dead_channel_is_proved(void **state)
{
    (void)state;
    Narrowing to = narrowing_to(DTYPE_INT8, 3);
    for (int shift = 0; shift <= 30; shift++)
        for (int64_t bias = -(1 << 30) - 128; bias <= INT32_MAX; bias += (INT64_C(1) << 31) + 256) {
            FixedScale scale = {1725052569, -shift};
            Range reach = {bias - 100, bias + 100};
            FusedScale fused;
            assert_true(prove_rescale(&fusing, scale, reach, &to, &fused));
            try_every_sum(&fusing, scale, reach, &to, fused);
        }
}

static void sums_that_could_wrap_are_not_proved(void **state)
{
    (void)state;
    Narrowing to = narrowing_to(DTYPE_INT8, 0);
    FusedScale fused;
    assert_false(prove_rescale(&fusing, fixed_scale(3), (Range){-100, 100}, &to, &fused));
    assert_false(
        prove_rescale(&fusing, fixed_scale(0.01), (Range){0, INT64_C(1) << 32}, &to, &fused));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(a_proved_scale_is_right_for_every_sum),
        UNIT(a_dead_channel_is_proved),
        UNIT(sums_that_could_wrap_are_not_proved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
