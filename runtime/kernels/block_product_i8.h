/* A product with codes, for a model that allows its input to be rounded to int8 block by block. The
 * sum of each span is then an exact integer. Codes are unpacked in registers as they stream past.
 */
#pragma once

#include "kernels/block_rounding.h"
#include "kernels/block_weights.h"

enum {
    ROUNDED_ROWS = (int)ROWS_IN_REGISTERS < (int)ROUNDED_TILE_ROWS ? (int)ROWS_IN_REGISTERS
                                                                   : (int)ROUNDED_TILE_ROWS
};

/* A word unpacks to this many operands of a dot product. */
INLINE int planes_in_word(const BlockProduct *shape)
{
    return has_wide_operands(shape) ? 2 : 8 / shape->bits;
}

INLINE int words_in_span(const BlockProduct *shape)
{
    return shape->span / codes_in_word(shape);
}

INLINE VecI32 code_plane(const BlockProduct *shape, VecU32 words, int plane)
{
    if (has_wide_operands(shape))
        return (VecI32)(words >> plane * 8 & 0x00ff00ff);
    return code_field((VecI32)words, plane * shape->bits, shape->bits) ^
           (int32_t)(dot_zero(shape) * 0x01010101U);
}

/* The inputs that a plane multiplies, in every lane. */
INLINE VecI32 plane_inputs(const BlockProduct *shape, const uint8_t *span, int word, int plane)
{
    int at = word * codes_in_word(shape) +
             plane * (has_wide_operands(shape) ? shape->span : (int)WORD_BYTES);
    int32_t four;
    memcpy(&four, span + sizeof(SpanHead) + at, sizeof four);
    return (VecI32){0} + four;
}

INLINE VecI32 add_plane(const BlockProduct *shape, VecI32 sum, VecI32 codes, VecI32 inputs)
{
    if (has_wide_operands(shape))
        return dot(sum, inputs, codes);
    return shape->bits == 8 ? byte_dot(sum, codes, inputs) : code_dot(sum, codes, inputs);
}

/* What turns a vector of filters' sums for one span into floats. */
typedef struct {
    VecF32 scales;
    VecF32 raised; /* how far the dot products' zero lies above the zero point */
} SpanScales;

INLINE SpanScales span_scales(const BlockProduct *shape, const BlockOperands *with, int span,
                              PanelSet set, int vector)
{
    int block = span / (shape->block / shape->span);
    return (SpanScales){block_scales(shape, with, block, set, vector),
                        (float)dot_zero(shape) - block_zeros(shape, with, block, set, vector)};
}

INLINE VecF32 add_span(const BlockProduct *shape, VecF32 total, VecI32 sum, SpanHead head,
                       SpanScales with)
{
    VecF32 steps = f32_from_i32(shape->bits == 8 ? sum : code_dot_total(sum));
    if (shape->zeros_as)
        steps = f32_fma(with.raised, f32_splat(head.total), steps);
    else if (shape->zero != (float)dot_zero(shape))
        steps += head.total;
    return f32_fma(steps, with.scales * head.step, total);
}

/* Takes the vectors one by one, so that only their sums need registers. */
INLINE void rounded_row(const BlockProduct *shape, const BlockOperands *with,
                        const uint8_t *rounded, int vectors, int row, PanelSet set)
{
    VecF32 totals[STREAM_VECTORS];
    UNROLLED (v, vectors)
        totals[v] = f32_splat(0);
    ROLLED
    for (int span = 0; span < spans_in_row(shape); span++, rounded += span_bytes(shape)) {
        VecI32 sums[STREAM_VECTORS];
        UNROLLED (v, vectors)
            sums[v] = (VecI32){0};
        ROLLED
        for (int word = 0; word < words_in_span(shape); word++)
            UNROLLED (v, vectors) {
                VecU32 words = block_words(shape, with, span * words_in_span(shape) + word, set, v);
                UNROLLED (plane, planes_in_word(shape))
                    sums[v] = add_plane(shape, sums[v], code_plane(shape, words, plane),
                                        plane_inputs(shape, rounded, word, plane));
            }
        UNROLLED (v, vectors)
            totals[v] = add_span(shape, totals[v], sums[v], span_head(rounded),
                                 span_scales(shape, with, span, set, v));
    }
    UNROLLED (v, vectors)
        block_finish(shape, with, totals[v], row, set, v);
}

/* Adds one word of each filter to sums[row * vectors + vector]. */
INLINE void add_word_i8(const BlockProduct *shape, const VecU32 *words, const uint8_t *span,
                        int word, int vectors, VecI32 *sums)
{
    UNROLLED (plane, planes_in_word(shape)) {
        VecI32 codes[TILE_VECTORS];
        UNROLLED (v, vectors)
            codes[v] = code_plane(shape, words[v], plane);
        UNROLLED (r, ROUNDED_ROWS) {
            VecI32 x = plane_inputs(shape, span + r * rounded_row_bytes(shape), word, plane);
            UNROLLED (v, vectors)
                sums[r * vectors + v] = add_plane(shape, sums[r * vectors + v], codes[v], x);
        }
    }
}

INLINE void rounded_tile(const BlockProduct *shape, const BlockOperands *with,
                         const uint8_t *rounded, int vectors, int row, PanelSet set)
{
    VecF32 room[ROUNDED_ROWS * TILE_VECTORS], *totals = room;
    UNROLLED (i, ROUNDED_ROWS * vectors)
        totals[i] = f32_splat(0);
    ROLLED
    for (int span = 0; span < spans_in_row(shape); span++, rounded += span_bytes(shape)) {
        VecI32 sums[ROUNDED_ROWS * TILE_VECTORS];
        UNROLLED (i, ROUNDED_ROWS * vectors)
            sums[i] = (VecI32){0};
        UNROLLED_STEPS (word, words_in_span(shape)) {
            VecU32 words[TILE_VECTORS];
            UNROLLED (v, vectors)
                words[v] = block_words(shape, with, span * words_in_span(shape) + word, set, v);
            add_word_i8(shape, words, rounded, word, vectors, sums);
        }
        OPAQUE(totals); /* they stay in memory, and leave the registers to the sums */
        SpanScales scales[TILE_VECTORS];
        UNROLLED (v, vectors)
            scales[v] = span_scales(shape, with, span, set, v);
        UNROLLED (r, ROUNDED_ROWS) {
            SpanHead head = span_head(rounded + r * rounded_row_bytes(shape));
            UNROLLED (v, vectors)
                totals[r * vectors + v] = add_span(shape, totals[r * vectors + v],
                                                   sums[r * vectors + v], head, scales[v]);
        }
    }
    UNROLLED (r, ROUNDED_ROWS)
        UNROLLED (v, vectors)
            block_finish(shape, with, totals[r * vectors + v], row + r, set, v);
}

/* The tiles of a band of `rows`, which starts at row `top`, for one set of panels. */
INLINE void rounded_band(const BlockProduct *shape, const BlockOperands *with,
                         const uint8_t *rounded, int top, int rows, PanelSet set, int streams)
{
    const size_t row_bytes = rounded_row_bytes(shape);
    const int tiled = shape->band < ROUNDED_ROWS ? 0 : rows - rows % ROUNDED_ROWS;
    const int vectors = least(TILE_VECTORS, streams * PANEL_VECTORS);
    ROLLED
    for (int v = 0; v < streams * PANEL_VECTORS; v += vectors) {
        PanelSet part = {panel_of(set, v), set.step, set.last, 1};
        if (part.first > set.last)
            break;
        for (int row = 0; row < tiled; row += ROUNDED_ROWS)
            rounded_tile(shape, with, rounded + row * row_bytes, vectors, top + row, part);
    }
    for (int row = tiled; row < rows; row++)
        rounded_row(shape, with, rounded + row * row_bytes, streams * PANEL_VECTORS, top + row,
                    set);
}

/* Computes groups `first` to `last` of the filters, for every row. */
INLINE void block_product_i8(const BlockProduct *shape, const float *input, const void *codes,
                             const void *scales, const void *zeros, const float *factors,
                             const float *bias, const float *residual, float *output, void *scratch,
                             int first, int last)
{
    const BlockOperands with = {codes, scales, zeros, factors, bias, residual, output};
    const int streams = stream_count(shape, STREAM_VECTORS);
    uint8_t *rounded = (uint8_t *)scratch;
    for (int top = 0; top < shape->rows; top += shape->band) {
        int rows = least(shape->band, shape->rows - top);
        for (int row = 0; row < rows; row++)
            round_row(shape, input + (size_t)(top + row) * shape->depth,
                      rounded + row * rounded_row_bytes(shape));
        PanelSet set = spread_panels(shape, first, last, streams);
        for (int done = 0; done < set.step; done++, set.first++)
            rounded_band(shape, &with, rounded, top, rows, set, streams);
    }
}
