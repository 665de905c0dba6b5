/* What the products with compressed weights share: reading those, and finishing a sum. */
#pragma once

#include "kernels/finish_f32.h"
#include "shapes/block_product.h"

/* A tile of several rows is half a group wide on AVX2, which has half the registers. */
enum { GROUP_FILTERS = GROUP_VECTORS * LANES, TILE_VECTORS = GROUP_VECTORS / (LANES == 8 ? 2 : 1) };

typedef struct {
    const void *codes, *scales, *zeros;
    const float *factors, *bias, *residual; /* any may be null */
    float *output;
} BlockOperands;

INLINE int codes_in_word(const BlockProduct *shape)
{
    return shape->bits == 16 ? 1 : 8 * WORD_BYTES / shape->bits;
}

INLINE int blocks_in_row(const BlockProduct *shape)
{
    return ceiling(shape->depth, shape->block);
}

/* One of a table's `items` for each filter, in vector `vector` from the panel that `filter` starts.
 * A group may reach past the last panel, and then reads that one again. */
INLINE const uint8_t *block_item(const BlockProduct *shape, const void *table, size_t bytes,
                                 int items, int item, int filter, int vector)
{
    size_t panel = (size_t)filter / PANEL_FILTERS + (size_t)(vector * LANES / PANEL_FILTERS);
    size_t last = (size_t)(shape->filters - 1) / PANEL_FILTERS;
    if (shape->filters % GROUP_FILTERS && panel > last)
        panel = last;
    const uint8_t *at =
        (const uint8_t *)table + ((panel * (size_t)items + (size_t)item) * PANEL_FILTERS +
                                  (size_t)(vector * LANES % PANEL_FILTERS)) *
                                     bytes;
    /* The same place in the next group, so that each panel of a group is a stream of its own. */
    if (vector * LANES % PANEL_FILTERS == 0)
        prefetch_at((uintptr_t)at + (size_t)items * GROUP_FILTERS * bytes);
    return at;
}

INLINE VecF32 f32_load_held(const uint8_t *from, Held held)
{
    if (held == HELD_UINT8)
        return f32_from_i32(i32_load_bytes(from, LANES, 0));
    if (held == HELD_FLOAT16)
        return f32_load_float16(from);
    if (held == HELD_BFLOAT16)
        return f32_load_bfloat16(from);
    return f32_load((const float *)from, LANES);
}

INLINE VecF32 block_value(const BlockProduct *shape, const void *table, Held held, int block,
                          int filter, int vector)
{
    size_t bytes = held == HELD_UINT8 ? 1 : held == HELD_FLOAT32 ? 4 : 2;
    return f32_load_held(
        block_item(shape, table, bytes, blocks_in_row(shape), block, filter, vector), held);
}

INLINE VecF32 block_scales(const BlockProduct *shape, const BlockOperands *with, int block,
                           int filter, int vector)
{
    return shape->scales_as
               ? block_value(shape, with->scales, shape->scales_as, block, filter, vector)
               : f32_splat(1);
}

INLINE VecF32 block_zeros(const BlockProduct *shape, const BlockOperands *with, int block,
                          int filter, int vector)
{
    return shape->zeros_as ? block_value(shape, with->zeros, shape->zeros_as, block, filter, vector)
                           : f32_splat(shape->zero);
}

/* A word of each filter. A 16-bit float comes widened. */
INLINE VecU32 block_words(const BlockProduct *shape, const BlockOperands *with, int word,
                          int filter, int vector)
{
    int words = blocks_in_row(shape) * (shape->block / codes_in_word(shape));
    const uint8_t *at = block_item(shape, with->codes, shape->bits == 16 ? 2 : WORD_BYTES, words,
                                   word, filter, vector);
    return shape->bits == 16 ? (VecU32)f32_load_held(at, shape->codes_as)
                             : (VecU32)i32_load((const int32_t *)at);
}

/* One weight of each word, before it is scaled. */
INLINE VecF32 block_steps(const BlockProduct *shape, VecU32 words, int code, VecF32 zeros)
{
    if (shape->bits == 16)
        return (VecF32)words;
    int shift = code % WORD_BYTES * 8 + code / WORD_BYTES * shape->bits;
    return f32_from_i32((VecI32)(words >> shift & ((1U << shape->bits) - 1))) - zeros;
}

INLINE void block_finish(const BlockProduct *shape, const BlockOperands *with, VecF32 sum, int row,
                         int filter)
{
    if (with->factors)
        sum *= f32_load(with->factors + filter, LANES);
    if (with->bias)
        sum += f32_load(with->bias + filter, LANES);
    finish_f32(&shape->finish, sum, with->residual, with->output, (size_t)row, filter,
               shape->filters % GROUP_FILTERS ? shape->filters - filter : LANES);
}
