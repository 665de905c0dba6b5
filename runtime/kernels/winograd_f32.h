/* 3x3 convolution by Winograd's method. A patch of n x n outputs, with n of 2 or 4, takes (n + 2)^2
 * multiplications for each pair of channels instead of 9 n^2: its inputs are transformed, each of
 * the (n + 2)^2 points is a matrix product with transformed weights, and the sums
 * are transformed back.
 *
 * Every input of a patch then has a part in the rounding of all its outputs. So a patch with a
 * value that is not finite, or that dwarfs some window, is convolved directly instead. */
#pragma once

#include "kernels/patch_f32.h"
#include "kernels/stage.h"
#include "kernels/winograd_halves.h"
#include "kernels/winograd_taps.h"
#include "shapes/winograd_f32.h"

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

/* float32 weights were transformed at compile time. */
typedef struct {
    const float *points;
    ListedTaps listed;
    HalfWeights halves;
} WinogradWeights;

typedef struct {
    WinogradWeights weights;
    const float *gains, *bias, *residual;
    float *output;
    float *inputs, *sums; /* transformed: [patch][point][channel], and [patch][point][block] */
    float *transformed;   /* one row of points of a block of 16-bit weights */
    uint8_t *is_done;     /* for each patch: it was convolved directly */
    int patches;
    int top;         /* the output row that the first patch starts on */
    int first, last; /* the output rows to write */
} WinogradBand;

/* What transform_halves leaves undone. */
INLINE VecF32 over_denominator(const WinogradF32 *shape, VecF32 sum, int point)
{
    return shape->held ? sum * lagrange_factor(shape->patches.x.stride, point) : sum;
}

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
            m[y] = over_denominator(shape, f32_load(from + (y * points + x) * width, LANES), y);
        transform_output(n, m);
        UNROLLED (y, n)
            half[y][x] = m[y];
    }
    int top = band->top + patch / shape->patches.x.out * n, left = patch % shape->patches.x.out * n;
    VecF32 bias = f32_load(band->bias + channel, LANES),
           factors = half_factors(&band->weights.halves, channel);
    ROLLED
    for (int y = most(band->first - top, 0); y < least(n, band->last - top); y++) {
        UNROLLED (x, points)
            m[x] = over_denominator(shape, half[y][x], x);
        transform_output(n, m);
        UNROLLED (x, n)
            if (shape->width % n == 0 || left + x < shape->width)
                finish_f32(&shape->finish, m[x] * factors + bias, band->residual, band->output,
                           (size_t)(top + y) * shape->width + left + x, channel, LANES);
    }
}

/* One point's weights for a block, and what to fetch while they are multiplied. */
typedef struct {
    const float *weights;
    Panels panels;
    uintptr_t upcoming;
    size_t upcoming_bytes; /* for each channel */
} PointWeights;

INLINE void winograd_tile(const WinogradF32 *shape, const WinogradBand *band, PointWeights with,
                          Tile tile, int position, int point, int rows, int count)
{
    int vectors = shape->tiling.vectors, depth = shape->patches.channels;
    size_t points = (size_t)shape->patches.x.taps * shape->patches.y.taps,
           width = (size_t)vectors * LANES;
    Prefetch prefetch = prefetch_share(NULL, with.upcoming_bytes, (size_t)depth, position,
                                       ceiling(band->patches, shape->tiling.rows));
    prefetch.address += with.upcoming;
    VecF32 sums[MAX_TILE];
    multiply_f32(sums, rows, count, vectors,
                 band->inputs + (tile.pixel * points + point) * point_size(shape),
                 points * point_size(shape), with.weights, with.panels, depth,
                 shape->prefetches ? &prefetch : NULL);
    float *to = band->sums + (tile.pixel * points + point) * width;
    UNROLLED (row, rows)
        UNROLLED (v, vectors)
            if (row < count)
                f32_store(to + row * points * width + (size_t)v * LANES, sums[row * vectors + v],
                          LANES);
}

INLINE void winograd_point(const WinogradF32 *shape, const WinogradBand *band, PointWeights with,
                           int block, int point)
{
    const TilingShape *tiling = &shape->tiling;
    for (int position = 0; position < inner_trips(tiling, band->patches); position++) {
        Tile tile = tile_at(tiling, band->patches, block, position);
        if (tiling->rows == 1 || tile.pixels == tiling->rows)
            winograd_tile(shape, band, with, tile, position, point, tiling->rows, tiling->rows);
        else
            winograd_tile(shape, band, with, tile, position, point, tiling->rows - 1, tile.pixels);
    }
}

/* The weights are [point][panel][channel][lane]. */
INLINE size_t weights_of_panel(const WinogradF32 *shape)
{
    return (size_t)shape->patches.channels * shape->tiling.panel * LANES;
}

INLINE size_t weights_of_point(const WinogradF32 *shape)
{
    return panels_in_group(&shape->tiling) * weights_of_panel(shape);
}

INLINE void multiply_packed(const WinogradF32 *shape, const WinogradBand *band, int block)
{
    const TilingShape *tiling = &shape->tiling;
    const int points = shape->patches.x.taps * shape->patches.y.taps;
    const size_t width = (size_t)tiling->vectors * LANES, step = weights_of_point(shape);
    const Panels panels =
        whole_panels(tiling, tile_at(tiling, band->patches, block, 0), weights_of_panel(shape));
    const float *first = band->weights.points + panels.first;
    for (int point = 0; point < points; point++) {
        size_t next = point + 1 < points ? (point + 1) * step : shape->patches.channels * width;
        PointWeights with = {first + point * step, panels, (uintptr_t)first + next * sizeof(float),
                             width * sizeof(float)};
        winograd_point(shape, band, with, block, point);
    }
}

INLINE void multiply_halves(const WinogradF32 *shape, const WinogradBand *band, int block)
{
    const HalfWeights *halves = &band->weights.halves;
    const int n = shape->patches.x.stride, side = n + 2, vectors = shape->tiling.vectors;
    const int depth = shape->patches.channels;
    uintptr_t upcoming = (uintptr_t)half_panels(halves, (block + 1) * vectors * LANES);
    const size_t bytes = (size_t)(9 * half_panel_bytes(vectors) / (side * side));
    ROLLED
    for (int y = 0; y < side; y++) {
        transform_halves(halves, n, vectors, block, y, band->transformed);
        ROLLED
        for (int x = 0; x < side; x++, upcoming += depth * bytes) {
            PointWeights with = {band->transformed + x * half_point_size(depth, vectors),
                                 one_panel(vectors), upcoming, bytes};
            winograd_point(shape, band, with, block, y * side + x);
        }
    }
}

INLINE void winograd_block(const WinogradF32 *shape, const WinogradBand *band, int block)
{
    const TilingShape *tiling = &shape->tiling;
    if (shape->held)
        multiply_halves(shape, band, block);
    else
        multiply_packed(shape, band, block);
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
    size_t width = (size_t)shape->tiling.panel * LANES, step = weights_of_point(shape);
    weights += filter / width * weights_of_panel(shape) + channel * width + filter % width;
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
    const TilingShape *tiling = &shape->tiling;
    int blocks = blocks_in_group(tiling), width = tiling->vectors * LANES;
    int start = first_block(tiling, blocks) * width;
    int end = least(end_block(tiling, blocks) * width, tiling->filters);
    if (!shape->held && start < end)
        skip_listed_taps(&band.weights.listed, 9 * start * patch.channels);
    for (int filter = start; filter < end; filter += LANES) {
        VecF32 sums[OUTPUTS], room[OUTPUTS][SUM_LEVELS];
        LongSum sum = long_sum_begin(room, OUTPUTS, PRODUCT_BLOCK);
        UNROLLED (i, OUTPUTS)
            sums[i] = f32_splat(0);
        for (int channel = 0; channel < patch.channels; channel += LANES) {
            float taps[GROUP_TAPS];
            if (shape->held)
                widen_taps(&band.weights.halves, filter, channel, taps);
            else
                winograd_taps(shape, band.weights.points, &band.weights.listed, filter, channel,
                              taps);
            for (int y = 0; y < rows; y += 2)
                patch_convolve(&patch, first + y, channel, taps, sums + (size_t)y * MAX_PATCH);
            long_sum_step(&sum, sums, 9 * LANES);
        }
        long_sum_end(&sum, sums);
        VecF32 bias = f32_load(band.bias + filter, LANES),
               factors = half_factors(&band.weights.halves, filter);
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < patch.width; x++)
                finish_f32(&shape->finish, sums[y * MAX_PATCH + x] * factors + bias, band.residual,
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
                           WinogradWeights weights, const float *gains, const float *bias,
                           const float *residual, float *output, void *scratch, int first, int last)
{
    const ImageShape *image = &shape->patches;
    int n = image->y.stride;
    size_t points = (size_t)shape->band * image->x.out * image->x.taps * image->y.taps;
    float *staged = (float *)scratch, *inputs = staged + image->y.taps * staged_row_size(image);
    float *sums = inputs + points * point_size(shape);
    float *transformed = sums + points * shape->tiling.vectors * LANES;
    size_t row_of_points = (n + 2) * half_point_size(image->channels, shape->tiling.vectors);
    uint8_t *is_done = (uint8_t *)(transformed + (shape->held ? row_of_points : 0));
    WinogradBand band = {weights,     gains,   bias, residual, output, inputs, sums,
                         transformed, is_done, 0,    0,        0,      first};
    while (band.last < last) {
        band.first = band.last;
        int y = band.first % shape->height;
        band.top = band.first - y % n;
        band.last = least(least(last, band.first - y + shape->height), band.top + shape->band * n);
        int count = ceiling(band.last - band.top, n);
        band.patches = count * image->x.out;
        winograd_inputs(shape, lent, &band, input, staged,
                        band.first / shape->height * image->y.out + y / n, count);
        int blocks = blocks_in_group(&shape->tiling), end = end_block(&shape->tiling, blocks);
        for (int block = first_block(&shape->tiling, blocks); block < end; block++)
            winograd_block(shape, &band, block);
    }
}

INLINE void winograd_f32(const WinogradF32 *shape, const float *input, const float *weights,
                         const int32_t *tap_places, const float *taps, const float *gains,
                         const float *bias, const float *residual, float *output, void *scratch,
                         int first, int last)
{
    WinogradWeights packed = {weights, {tap_places, taps}, {NULL, NULL, HELD_NOT, 0, 0}};
    winograd_bands(shape, shape, input, packed, gains, bias, residual, output, scratch, first,
                   last);
}

/* A shape that varies lies on the stack. Once another function had its address, the compiler could
 * no longer take its other fields for constants. */
INLINE void any_winograd_f32(const WinogradF32 *shape, const float *input, const float *weights,
                             const int32_t *tap_places, const float *taps, const float *gains,
                             const float *bias, const float *residual, float *output, void *scratch,
                             int first, int last)
{
    WinogradF32 copy = *shape;
    WinogradWeights packed = {weights, {tap_places, taps}, {NULL, NULL, HELD_NOT, 0, 0}};
    winograd_bands(shape, &copy, input, packed, gains, bias, residual, output, scratch, first,
                   last);
}

/* With 16-bit weights, for any shape. */
INLINE void block_winograd_f32(const WinogradF32 *shape, const float *input, const void *codes,
                               const float *factors, const float *gains, const float *bias,
                               const float *residual, float *output, void *scratch, int first,
                               int last)
{
    WinogradF32 copy = *shape;
    HalfWeights halves = {(const uint8_t *)codes, factors, shape->held, shape->tiling.filters,
                          9 * shape->patches.channels};
    WinogradWeights weights = {NULL, {NULL, NULL}, halves};
    winograd_bands(shape, &copy, input, weights, gains, bias, residual, output, scratch, first,
                   last);
}
