/* One patch of a 3x3 convolution: whether its inputs are even enough for Winograd's method, and the
 * direct way if they are not. */
#pragma once

#include "kernels/tile_f32.h"

enum { MAX_PATCH = 4, PATCH_SUMS = 2 * MAX_PATCH };

typedef struct {
    const float *input; /* padded */
    const float *gains; /* for each channel, how much its square counts in an output */
    size_t pitch;       /* from one row of the input to the next */
    int channels;
    int height, width; /* in outputs */
} Patch;

/* Energy is the sum of the squared inputs, each times its gain. A patch may have this much more
 * than any of its windows, which then rounds as if its inputs were 32 times as large. */
static const float most_unevenness = 4096;

/* Still in lanes: that of the four middle pixels, and of the whole patch. */
typedef struct {
    VecF32 middles[4], whole;
} Energies;

INLINE VecF32 patch_squares(const Patch *patch, int y, int x, int channel)
{
    VecF32 value =
        f32_load(patch->input + y * patch->pitch + (size_t)x * patch->channels + channel, LANES);
    return value * value;
}

/* Every window holds one of these two rows or columns, in a patch for `n` outputs that has `size`.
 */
INLINE int patch_middle(int n, int size, int second)
{
    return second && size == MAX_PATCH ? 3 : least(n / 2, size);
}

INLINE void energies_add(Energies *energies, const Patch *patch, int n, int channel, VecF32 squares)
{
    VecF32 gains = f32_load(patch->gains + channel, LANES);
    energies->whole = f32_fma(squares, gains, energies->whole);
    UNROLLED (i, 4) {
        int y = patch_middle(n, patch->height, n == MAX_PATCH && i / 2),
            x = patch_middle(n, patch->width, n == MAX_PATCH && i % 2);
        energies->middles[i] =
            f32_fma(patch_squares(patch, y, x, channel), gains, energies->middles[i]);
    }
}

static NOINLINE __attribute__((unused)) int windows_reach(Patch patch, float energy)
{
    float pixels[MAX_PATCH + 2][MAX_PATCH + 2] = {{0}};
    for (int y = 0; y < patch.height + 2; y++)
        for (int x = 0; x < patch.width + 2; x++) {
            VecF32 sum = f32_splat(0);
            for (int channel = 0; channel < patch.channels; channel += LANES)
                sum = f32_fma(patch_squares(&patch, y, x, channel),
                              f32_load(patch.gains + channel, LANES), sum);
            pixels[y][x] = f32_sum_lanes(sum);
        }
    for (int y = 0; y < patch.height; y++)
        for (int x = 0; x < patch.width; x++) {
            float window = 0;
            UNROLLED (tap, 9)
                window += pixels[y + tap / 3][x + tap % 3];
            if (window < energy)
                return 0;
        }
    return 1;
}

/* The middle pixels nearly always settle it, so that the windows need not be added up. */
INLINE int patch_is_even(const Patch *patch, const Energies *energies)
{
    float needed = f32_sum_lanes(energies->whole) / most_unevenness;
    if (!(needed < INFINITY))
        return 0;
    UNROLLED (i, 4)
        if (f32_sum_lanes(energies->middles[i]) < needed)
            return windows_reach(*patch, needed);
    return 1;
}

/* Adds LANES channels, from `channel`, to the sums of rows `y` and `y + 1`: MAX_PATCH for each, for
 * one vector of filters. Those outside the patch repeat others. `taps` is [tap][channel][LANES]. */
INLINE void patch_convolve(const Patch *patch, int y, int channel, const float *taps,
                           VecF32 *totals)
{
    const float *inputs[PATCH_SUMS];
    VecF32 sums[PATCH_SUMS];
    UNROLLED (i, PATCH_SUMS) {
        inputs[i] = patch->input + least(y + i / MAX_PATCH, patch->height - 1) * patch->pitch +
                    (size_t)least(i % MAX_PATCH, patch->width - 1) * patch->channels;
        sums[i] = totals[i];
    }
    ROLLED
    for (size_t row = 0; row < 3; row++)
        ROLLED
    for (size_t column = 0; column < 3; column++, taps += (size_t)LANES * LANES)
        accumulate_f32(sums, PATCH_SUMS, 1, inputs,
                       row * patch->pitch + column * patch->channels + channel, taps, one_panel(1),
                       LANES, NULL);
    UNROLLED (i, PATCH_SUMS)
        totals[i] = sums[i];
}
