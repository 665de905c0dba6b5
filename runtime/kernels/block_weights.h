/* What the products with compressed weights share: reading those, and finishing a sum. */
#pragma once

#include "kernels/finish_f32.h"
#include "shapes/block_product.h"
#include "simd/products.h"

/* A tile of several rows is half a group wide on AVX2, which has half the registers. */
enum { TILE_VECTORS = GROUP_VECTORS / (LANES == 8 ? 2 : 1) };

/* With 16 registers of four lanes, it is computed two rows at a time. */
#ifdef __aarch64__
enum { ROWS_IN_REGISTERS = WIDENED_TILE_ROWS };
#else
enum { ROWS_IN_REGISTERS = LANES == 4 ? 2 : (int)WIDENED_TILE_ROWS };
#endif

/* A single row takes up to four panels at once. */
enum { PANEL_VECTORS = PANEL_FILTERS / LANES, STREAM_VECTORS = LANES == 16 ? 4 : 8 };
enum { ITEMS_AHEAD = 16 };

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

/* The panels that a tile reads. Those that would lie past `last` are that one again. */
typedef struct {
    int first, step, last;
    int panels_ahead; /* where those of the next tile lie, to prefetch; 0 for a single row */
} PanelSet;

INLINE int panel_count(const BlockProduct *shape)
{
    return ceiling(shape->filters, PANEL_FILTERS);
}

INLINE PanelSet panels_from(const BlockProduct *shape, int filter)
{
    return (PanelSet){filter / PANEL_FILTERS, 1, panel_count(shape) - 1,
                      TILE_VECTORS / PANEL_VECTORS};
}

/* Memory gives most to several long streams. So groups `first` to `last` are cut into `streams`
 * parts, and a set has one panel of each. This is the first set; `step` of them cover all. */
INLINE PanelSet spread_panels(const BlockProduct *shape, int first, int last, int streams)
{
    int begin = first * (shape->group / PANEL_FILTERS);
    int end = least(last * (shape->group / PANEL_FILTERS), panel_count(shape));
    return (PanelSet){begin, ceiling(end - begin, streams), end - 1, 0};
}

/* As many as fit in `vectors`, unless fewer take no more sets. */
INLINE int stream_count(const BlockProduct *shape, int vectors)
{
    int sets = ceiling(panel_count(shape), vectors / PANEL_VECTORS);
    return ceiling(panel_count(shape), sets);
}

INLINE int panel_of(PanelSet set, int vector)
{
    return set.first + vector / PANEL_VECTORS * set.step;
}

/* One of a table's `items` for each filter of a vector. */
INLINE const uint8_t *block_item(const void *table, size_t bytes, int items, int item, PanelSet set,
                                 int vector)
{
    const size_t panel = (size_t)least(panel_of(set, vector), set.last);
    const size_t item_bytes = PANEL_FILTERS * bytes, part = (size_t)(vector % PANEL_VECTORS);
    const uint8_t *at = (const uint8_t *)table +
                        (panel * (size_t)items + (size_t)item) * item_bytes + part * LANES * bytes;
    /* With AVX2, a single row's streams are quickest if they are left to the processor. */
    if (part == 0 && set.panels_ahead)
        prefetch_at((uintptr_t)at + (size_t)set.panels_ahead * (size_t)items * item_bytes);
    else if (part == 0 && LANES != 8)
        prefetch_near((uintptr_t)at + ITEMS_AHEAD * item_bytes);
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
                          PanelSet set, int vector)
{
    size_t bytes = held == HELD_UINT8 ? 1 : held == HELD_FLOAT32 ? 4 : 2;
    return f32_load_held(block_item(table, bytes, blocks_in_row(shape), block, set, vector), held);
}

INLINE VecF32 block_scales(const BlockProduct *shape, const BlockOperands *with, int block,
                           PanelSet set, int vector)
{
    return shape->scales_as ? block_value(shape, with->scales, shape->scales_as, block, set, vector)
                            : f32_splat(1);
}

INLINE VecF32 block_zeros(const BlockProduct *shape, const BlockOperands *with, int block,
                          PanelSet set, int vector)
{
    return shape->zeros_as ? block_value(shape, with->zeros, shape->zeros_as, block, set, vector)
                           : f32_splat(shape->zero);
}

/* A word of each filter. A 16-bit float comes widened. */
INLINE VecU32 block_words(const BlockProduct *shape, const BlockOperands *with, int word,
                          PanelSet set, int vector)
{
    int words = blocks_in_row(shape) * (shape->block / codes_in_word(shape));
    const uint8_t *at =
        block_item(with->codes, shape->bits == 16 ? 2 : WORD_BYTES, words, word, set, vector);
    return shape->bits == 16 ? (VecU32)f32_load_held(at, shape->codes_as)
                             : (VecU32)i32_load((const int32_t *)at);
}

/* One weight of each word, before it is scaled. */
INLINE VecF32 block_steps(const BlockProduct *shape, VecU32 words, int code, VecF32 zeros)
{
    if (shape->bits == 16)
        return (VecF32)words;
    int shift = code % WORD_BYTES * 8 + code / WORD_BYTES * shape->bits;
    int are_whole = shape->zeros_as ? shape->zeros_as == HELD_UINT8
                                    : shape->zero == (float)(uint8_t)shape->zero;
    return code_less_zero((VecI32)(words >> shift), (1 << shape->bits) - 1, zeros, are_whole);
}

INLINE void block_finish(const BlockProduct *shape, const BlockOperands *with, VecF32 sum, int row,
                         PanelSet set, int vector)
{
    if (panel_of(set, vector) > set.last)
        return;
    const int filter = panel_of(set, vector) * PANEL_FILTERS + vector % PANEL_VECTORS * LANES;
    if (with->factors)
        sum *= f32_load(with->factors + filter, LANES);
    if (with->bias)
        sum += f32_load(with->bias + filter, LANES);
    finish_f32(&shape->finish, sum, with->residual, with->output, (size_t)row, filter,
               shape->filters % PANEL_FILTERS ? shape->filters - filter : LANES);
}
