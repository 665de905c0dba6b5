/* 3x3 convolution by Winograd's method. A patch of n x n outputs, with n of 2 or 4, takes (n + 2)^2
 * multiplications for each pair of channels instead of 9 n^2: its inputs are transformed, each of
 * the (n + 2)^2 points is a matrix product with weights transformed at compile time, and the sums
 * are transformed back.
 *
 * Every input of a patch then has a part in the rounding of all its outputs. So a patch with a
 * value that is not finite, or that dwarfs some window, is convolved directly instead. */
#pragma once

#include "kernels/patch_f32.h"
#include "kernels/stage.h"
#include "kernels/winograd_taps.h"
#include "shapes/winograd_f32.h"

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

/* One spare cache line keeps the points of a patch from competing for the same cache sets. */
INLINE size_t point_size(const WinogradF32 *shape)
{
    return (size_t)shape->patches.channels + 16;
}

/* Transforms one vector of a patch's channels, and returns the sum of their squares. */
INLINE VecF32 winograd_input(const WinogradF32 *shape, const float *from, float *to)
{
    const ImageShape *image = &shape->patches;
    int n = image->x.stride, points = n + 2;
    VecF32 d[MAX_POINTS], half[MAX_POINTS][MAX_POINTS], squares[2] = {f32_splat(0), f32_splat(0)};
    ROLLED
    for (int y = 0; y < points; y++) {
        UNROLLED (x, points) {
            d[x] = f32_load(from + y * staged_row_size(image) + (size_t)x * image->channels, LANES);
            squares[x % 2] = f32_fma(d[x], d[x], squares[x % 2]);
        }
        transform_input(n, d);
        UNROLLED (x, points)
            half[x][y] = d[x];
    }
    ROLLED
    for (int x = 0; x < points; x++) {
        UNROLLED (y, points)
            d[y] = half[x][y];
        transform_input(n, d);
        UNROLLED (y, points)
            f32_store(to + (y * points + x) * point_size(shape), d[y], LANES);
    }
    return squares[0] + squares[1];
}

typedef struct {
    const float *weights, *gains, *bias, *residual;
    ListedTaps listed;
    float *output;
    float *inputs, *sums; /* transformed: [patch][point][channel], and [patch][point][block] */
    uint8_t *is_done;     /* for each patch: it was convolved directly */
    int patches;
    int top;         /* the output row that the first patch starts on */
    int first, last; /* the output rows to write */
} WinogradBand;

INLINE void winograd_output(const WinogradF32 *shape, const WinogradBand *band, int patch,
                            int vector, int channel)
{
    int n = shape->patches.x.stride, points = n + 2;
    size_t width = (size_t)shape->tiling.vectors * LANES;
    const float *from =
        band->sums + (size_t)patch * points * points * width + (size_t)vector * LANES;
    VecF32 m[MAX_POINTS], half[MAX_POINTS][MAX_POINTS];
    ROLLED
    for (int x = 0; x < points; x++) {
        UNROLLED (y, points)
            m[y] = f32_load(from + (y * points + x) * width, LANES);
        transform_output(n, m);
        UNROLLED (y, n)
            half[y][x] = m[y];
    }
    int top = band->top + patch / shape->patches.x.out * n, left = patch % shape->patches.x.out * n;
    VecF32 bias = f32_load(band->bias + channel, LANES);
    ROLLED
    for (int y = most(band->first - top, 0); y < least(n, band->last - top); y++) {
        UNROLLED (x, points)
            m[x] = half[y][x];
        transform_output(n, m);
        UNROLLED (x, n)
            if (shape->width % n == 0 || left + x < shape->width)
                finish_f32(&shape->finish, m[x] + bias, band->residual, band->output,
                           (size_t)(top + y) * shape->width + left + x, channel, LANES);
    }
}

INLINE void winograd_tile(const WinogradF32 *shape, const WinogradBand *band, Tile tile,
                          int position, int point, int rows, int count)
{
    int vectors = shape->tiling.vectors, depth = shape->patches.channels;
    size_t points = (size_t)shape->patches.x.taps * shape->patches.y.taps,
           width = (size_t)vectors * LANES;
    const float *weights = band->weights + (tile.block * points + point) * depth * width;
    Prefetch prefetch =
        prefetch_share(weights + depth * width, width * sizeof(float), (size_t)depth, position,
                       ceiling(band->patches, shape->tiling.rows));
    VecF32 sums[MAX_TILE];
    multiply_f32(sums, rows, count, vectors,
                 band->inputs + (tile.pixel * points + point) * point_size(shape),
                 points * point_size(shape), weights, depth, shape->prefetches ? &prefetch : NULL);
    float *to = band->sums + (tile.pixel * points + point) * width;
    UNROLLED (row, rows)
        UNROLLED (v, vectors)
            if (row < count)
                f32_store(to + row * points * width + (size_t)v * LANES, sums[row * vectors + v],
                          LANES);
}

INLINE void winograd_block(const WinogradF32 *shape, const WinogradBand *band, int block)
{
    const TilingShape *tiling = &shape->tiling;
    for (int point = 0; point < shape->patches.x.taps * shape->patches.y.taps; point++)
        for (int position = 0; position < inner_trips(tiling, band->patches); position++) {
            Tile tile = tile_at(tiling, band->patches, block, position);
            if (tiling->rows == 1 || tile.pixels == tiling->rows)
                winograd_tile(shape, band, tile, position, point, tiling->rows, tiling->rows);
            else
                winograd_tile(shape, band, tile, position, point, tiling->rows - 1, tile.pixels);
        }
    Tile tile = tile_at(tiling, band->patches, block, 0);
    for (int patch = 0; patch < band->patches; patch++) {
        if (band->is_done[patch])
            continue;
        ROLLED
        for (int vector = 0; vector < tile.channels / LANES; vector++)
            winograd_output(shape, band, patch, vector, tile.channel + vector * LANES);
    }
}

/* Transforms a patch, and returns whether its outputs can be had from that. */
INLINE int winograd_patch(const WinogradF32 *shape, const Patch *patch, float *to)
{
    Energies energies = {{f32_splat(0), f32_splat(0), f32_splat(0), f32_splat(0)}, f32_splat(0)};
    for (int channel = 0; channel < patch->channels; channel += LANES)
        energies_add(&energies, patch, shape->patches.x.stride, channel,
                     winograd_input(shape, patch->input + channel, to + channel));
    return patch_is_even(patch, &energies);
}

/* The taps of a vector of filters, for LANES channels. */
INLINE void winograd_taps(const WinogradF32 *shape, const float *weights, ListedTaps *listed,
                          int filter, int channel, float *taps)
{
    const float a = near_point, b = far_point;
    int n = shape->patches.x.stride, depth = shape->patches.channels;
    const float factors[] = {n == 2 ? 1 : a * a * b * b, n == 2 ? 1 : a * (a * a - b * b), 1};
    size_t width = (size_t)shape->tiling.vectors * LANES, step = depth * width;
    weights += filter / width * (n + 2) * (n + 2) * step + channel * width + filter % width;
    ROLLED
    for (size_t i = 0; i < LANES; i++)
        recover_taps(n, factors, weights + i * width, step, taps + i * LANES);
    take_listed_taps(listed, 9 * (filter * depth + channel * LANES), taps);
}

/* Rare, and so kept out of the layers' own code. */
static NOINLINE __attribute__((unused)) void
winograd_directly(const WinogradF32 *shape, WinogradBand band, Patch patch, int top, int left)
{
    enum { OUTPUTS = MAX_PATCH * MAX_PATCH };
    int first = most(band.first - top, 0), rows = least(patch.height, band.last - top) - first;
    for (int filter = 0; filter < shape->tiling.filters; filter += LANES) {
        VecF32 sums[OUTPUTS], room[OUTPUTS][SUM_LEVELS];
        LongSum sum = long_sum_begin(room, OUTPUTS, PRODUCT_BLOCK);
        UNROLLED (i, OUTPUTS)
            sums[i] = f32_splat(0);
        for (int channel = 0; channel < patch.channels; channel += LANES) {
            float taps[GROUP_TAPS];
            winograd_taps(shape, band.weights, &band.listed, filter, channel, taps);
            for (int y = 0; y < rows; y += 2)
                patch_convolve(&patch, first + y, channel, taps, sums + (size_t)y * MAX_PATCH);
            long_sum_step(&sum, sums, 9 * LANES);
        }
        long_sum_end(&sum, sums);
        VecF32 bias = f32_load(band.bias + filter, LANES);
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < patch.width; x++)
                finish_f32(&shape->finish, sums[y * MAX_PATCH + x] + bias, band.residual,
                           band.output, (size_t)(top + first + y) * shape->width + left + x, filter,
                           LANES);
    }
}

INLINE void winograd_inputs(const WinogradF32 *shape, const WinogradF32 *lent,
                            const WinogradBand *band, const float *input, float *staged, int row,
                            int count)
{
    static const Elements floats = {0, 0, 0};
    const ImageShape *image = &shape->patches;
    int n = image->x.stride;
    float *to = band->inputs;
    uint8_t *is_done = band->is_done;
    for (int i = 0; i < count; i++) {
        stage(image, &floats, staged, input, row + i, 1);
        int top = band->top + i * n;
        for (int x = 0; x < image->x.out; x++, is_done++) {
            Patch patch = {staged + window_start(image, 0, (unsigned)x),
                           band->gains,
                           staged_row_size(image),
                           image->channels,
                           shape->height % n ? least(n, shape->height - top % shape->height) : n,
                           shape->width % n ? least(n, shape->width - x * n) : n};
            *is_done = !winograd_patch(shape, &patch, to);
            if (__builtin_expect(*is_done, 0))
                winograd_directly(lent, *band, patch, top, x * n);
            to += point_size(shape) * image->x.taps * image->y.taps;
        }
    }
}

/* `lent` is the shape again, for the function that is not inlined. */
INLINE void winograd_bands(const WinogradF32 *shape, const WinogradF32 *lent, const float *input,
                           const float *weights, const int32_t *tap_places, const float *taps,
                           const float *gains, const float *bias, const float *residual,
                           float *output, void *scratch, int first, int last)
{
    const ImageShape *image = &shape->patches;
    int n = image->y.stride;
    size_t points = (size_t)shape->band * image->x.out * image->x.taps * image->y.taps;
    float *staged = (float *)scratch, *inputs = staged + image->y.taps * staged_row_size(image);
    float *sums = inputs + points * point_size(shape);
    uint8_t *is_done = (uint8_t *)(sums + points * shape->tiling.vectors * LANES);
    WinogradBand band = {weights, gains,  bias, residual, {tap_places, taps},
                         output,  inputs, sums, is_done,  0,
                         0,       0,      first};
    while (band.last < last) {
        band.first = band.last;
        int y = band.first % shape->height;
        band.top = band.first - y % n;
        band.last = least(least(last, band.first - y + shape->height), band.top + shape->band * n);
        int count = ceiling(band.last - band.top, n);
        band.patches = count * image->x.out;
        winograd_inputs(shape, lent, &band, input, staged,
                        band.first / shape->height * image->y.out + y / n, count);
        for (int block = 0; block < blocks_in_group(&shape->tiling); block++)
            winograd_block(shape, &band, block);
    }
}

INLINE void winograd_f32(const WinogradF32 *shape, const float *input, const float *weights,
                         const int32_t *tap_places, const float *taps, const float *gains,
                         const float *bias, const float *residual, float *output, void *scratch,
                         int first, int last)
{
    winograd_bands(shape, shape, input, weights, tap_places, taps, gains, bias, residual, output,
                   scratch, first, last);
}

/* A shape that varies lies on the stack. Once another function had its address, the compiler could
 * no longer take its other fields for constants. */
INLINE void any_winograd_f32(const WinogradF32 *shape, const float *input, const float *weights,
                             const int32_t *tap_places, const float *taps, const float *gains,
                             const float *bias, const float *residual, float *output, void *scratch,
                             int first, int last)
{
    WinogradF32 copy = *shape;
    winograd_bands(shape, &copy, input, weights, tap_places, taps, gains, bias, residual, output,
                   scratch, first, last);
}
