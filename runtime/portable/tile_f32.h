/* What all float products share. Filters go in panels of eight. A strip is some of one panel's
 * weights, as [depth][8], and stays in the first cache while a batch of pixels passes it, a tile of
 * three at a time. The batch's sums wait in scratch from one strip to the next.
 *
 * Every sum takes its terms in order, so no result depends on its tile, its band or its thread. */
#pragma once

#include "portable/math.h"

typedef struct {
    const float *weights;
    int depth;
    int step;   /* 8, or fewer if the lanes past that do not matter */
    int pixels; /* that wait for the tile to fill */
    const float *inputs[TILE_PIXELS];
    float *sums[TILE_PIXELS];
} FloatTile;

INLINE void add_products(float *sums, float x, const float *weights)
{
    UNROLLED (i, EIGHT)
        sums[i] += x * weights[i];
}

/* gcc -O3 would vectorise along the depth, and be slow, if it could count the steps. */
SHARED void multiply_tile(const FloatTile *tile)
{
    float a[EIGHT], b[EIGHT], c[EIGHT];
    float *to_a = tile->sums[0], *to_b = tile->sums[1], *to_c = tile->sums[2];
    copy_eight(a, to_a);
    copy_eight(b, to_b);
    copy_eight(c, to_c);
    const float *x = tile->inputs[0], *y = tile->inputs[1], *z = tile->inputs[2];
    const float *weights = tile->weights, *end = weights + (size_t)tile->depth * tile->step;
    for (size_t k = 0, step = tile->step; weights != end; k++, weights += step) {
        add_products(a, x[k], weights);
        add_products(b, y[k], weights);
        add_products(c, z[k], weights);
    }
    copy_eight(to_a, a);
    copy_eight(to_b, b);
    copy_eight(to_c, c);
}

/* One pixel, and `count` steps of the strip from `skipped` on. */
SHARED void multiply_pixel(const FloatTile *tile, const float *input, float *sums, int skipped,
                           int count)
{
    float held[EIGHT];
    copy_eight(held, sums);
    size_t step = tile->step;
    const float *weights = tile->weights + skipped * step, *end = weights + count * step;
    for (; weights != end; weights += step)
        add_products(held, *input++, weights);
    copy_eight(sums, held);
}

INLINE void begin_strip(FloatTile *tile, const float *weights, int depth, int step)
{
    tile->weights = weights;
    tile->depth = depth;
    tile->step = step;
    tile->pixels = 0;
}

INLINE void pass_strip(FloatTile *tile, const float *input, float *sums)
{
    tile->inputs[tile->pixels] = input;
    tile->sums[tile->pixels] = sums;
    if (++tile->pixels == TILE_PIXELS) {
        multiply_tile(tile);
        tile->pixels = 0;
    }
}

INLINE void end_strip(const FloatTile *tile)
{
    for (int i = 0; i < tile->pixels; i++)
        multiply_pixel(tile, tile->inputs[i], tile->sums[i], 0, tile->depth);
}

/* The sums of a batch, as [pixel][8]. A float total stops growing evenly once it is much larger
 * than its terms, so long sums are added up in blocks of blocks, in further levels of that size. */
typedef struct {
    float *sums;
    int count, is_long;
    int terms, blocks;
} Totals;

INLINE Totals begin_totals(const SumsShape *shape, void *scratch, int pixels)
{
    Totals totals = {(float *)scratch, pixels * EIGHT, shape->is_long, 0, 0};
    memset(scratch, 0, (size_t)totals.count * (shape->is_long ? TOTAL_LEVELS : 1) * sizeof(float));
    return totals;
}

/* The rest of the scratch, for a strip that has to be made. */
INLINE float *after_totals(const SumsShape *shape, void *scratch)
{
    return (float *)scratch + (size_t)shape->batch * EIGHT * (shape->is_long ? TOTAL_LEVELS : 1);
}

SHARED void move_level(const Totals *totals, int from, int to)
{
    float *source = totals->sums + (size_t)from * totals->count;
    float *target = totals->sums + (size_t)to * totals->count;
    for (int at = 0; at < totals->count; at += EIGHT) {
        float x[EIGHT];
        copy_eight(x, target + at);
        add_eight(x, source + at);
        copy_eight(target + at, x);
    }
    memset(source, 0, (size_t)totals->count * sizeof *source);
}

/* Follows the addition of `terms` more terms to each sum. */
INLINE void count_strip(Totals *totals, int terms)
{
    enum { BLOCKS_IN_TOTAL = 32 };
    if (!totals->is_long || (totals->terms += terms) < TERMS_IN_BLOCK)
        return;
    totals->terms = 0;
    move_level(totals, 0, 1);
    if (++totals->blocks % BLOCKS_IN_TOTAL == 0)
        move_level(totals, 1, 2);
}

INLINE void end_totals(const Totals *totals)
{
    for (int level = 1; totals->is_long && level < TOTAL_LEVELS; level++)
        move_level(totals, level, 0);
}

/* The first of the panels that a part of the filters has. */
INLINE int first_panel(const SumsShape *shape, int panels, int part)
{
    if (!shape->parts)
        return part ? panels : 0;
    return panels / shape->parts * part + least(part, panels % shape->parts);
}

/* Where the sums of some pixels go. All but `output` may be NULL. */
typedef struct {
    const float *factors, *bias; /* eight of each */
    const float *residual;
    float *output;
    int filters;
} Destination;

INLINE void scale_pixels(float *sums, const float *factors, int pixels)
{
    float held[EIGHT];
    copy_eight(held, factors);
    for (; pixels > 0; pixels--, sums += EIGHT)
        for (int i = 0; i < EIGHT; i++)
            sums[i] *= held[i];
}

/* gate(clamp(sum * factor + bias + residual)). The output may be the residual. */
SHARED void finish_pixels(const SumsShape *shape, const Destination *to, float *sums, int pixels)
{
    FinishShape finish = shape->finish;
    float low = shape->has_low ? finish.low : -INFINITY;
    float high = shape->has_high ? finish.high : INFINITY;
    float bias[EIGHT] = {0};
    if (to->bias)
        copy_eight(bias, to->bias);
    if (to->factors)
        scale_pixels(sums, to->factors, pixels);
    for (size_t pixel = 0; pixel < (size_t)pixels; pixel++) {
        float x[EIGHT], added[EIGHT];
        copy_eight(x, sums + pixel * EIGHT);
        add_eight(x, bias);
        if (to->residual) {
            load_eight(added, to->residual + pixel * finish.channels, to->filters, 0);
            add_eight(x, added);
        }
        clamp_eight(x, low, high);
        copy_eight(sums + pixel * EIGHT, x);
    }
    for (size_t pixel = 0; shape->apply_gate && pixel < (size_t)pixels; pixel++)
        shape->apply_gate(&shape->finish.gate, sums + pixel * EIGHT);
    for (size_t pixel = 0; pixel < (size_t)pixels; pixel++)
        store_eight(to->output + pixel * finish.stride, sums + pixel * EIGHT, to->filters);
}

/* Makes a strip of a matrix that is not packed. Lanes past its last filter repeat that. */
SHARED void gather_strip(float *strip, const float *from, ptrdiff_t step, ptrdiff_t filter_step,
                         int depth, int filters)
{
    if (filter_step == 1 && filters >= EIGHT) {
        for (ptrdiff_t k = 0; k < depth; k++)
            copy_eight(strip + k * EIGHT, from + k * step);
        return;
    }
    for (int i = 0; i < EIGHT; i++) {
        const float *filter = from + least(i, filters - 1) * filter_step;
        for (ptrdiff_t k = 0; k < depth; k++)
            strip[k * EIGHT + i] = filter[k * step];
    }
}
