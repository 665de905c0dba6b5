/* A constant matrix that stays compressed. It has a row of `depth` weights for each filter, stored
 * as 16-bit floats, or else as small codes: weight = (code - zero) * scale, with a scale and a zero
 * point for each block of a row. Its parts are plain constants, in the order that
 * runtime/shapes/block_product.h describes. */
#ifndef INGOT_OP_BLOCK_MATRIX_H
#define INGOT_OP_BLOCK_MATRIX_H

#include "graph/leaf.h"
#include "graph/lower.h"
#include "shapes/block_product.h"

enum { HALF_BITS = 16 };

typedef struct {
    int64_t filters, depth;
    int64_t bits;  /* 2, 4, 8 or HALF_BITS */
    int64_t block; /* a whole number of words; the last of a row is padded */
    double zero;   /* of every block, unless there are `zeros` */
} BlockFormat;

typedef struct {
    BlockFormat format;
    Node *codes;          /* [panels, words, width, elements of a word] */
    Node *scales, *zeros; /* [panels, blocks, width], or NULL */
} BlockMatrix;

/* A word is four bytes of codes, or one 16-bit float. */
int64_t codes_in_word(int64_t bits);
int64_t block_count(BlockFormat format);
int64_t block_matrix_width(const BlockMatrix *matrix);

/* A matrix of codes while it is filled in. It has its final width from the start, since a large
 * model leaves no room for a second copy. */
typedef struct {
    BlockFormat format;
    int64_t width;
    uint8_t *codes;
    float *scales, *zeros; /* [filters, blocks] */
    Arena *tables;         /* holds those two */
    bool holds_zeros;      /* even if they are all equal */
} BlockDraft;

BlockDraft block_draft(Context *cx, BlockFormat format, int64_t width);
/* `codes` has a byte for each weight of the filter. */
void block_draft_row(const BlockDraft *draft, int64_t filter, const uint8_t *codes);
/* This ends the draft. Scales and zero points get the smallest type that holds them exactly. */
BlockMatrix block_matrix_of_draft(Graph *g, const BlockDraft *draft);
/* From [filters, ...] of 16-bit floats, which may be widened. */
BlockMatrix block_matrix_of_halves(Graph *g, const Tensor *rows, int64_t width);

/* The same values with `width` filters abreast. A part that has that width already is shared. */
BlockMatrix block_matrix_in_panels(Graph *g, const BlockMatrix *matrix, int64_t width);
/* Whatever their widths. */
bool block_codes_are_equal(Context *cx, const BlockMatrix *a, const BlockMatrix *b);
/* As float32 [filters, depth]. */
Node *block_matrix_expanded(Graph *g, const BlockMatrix *matrix);

/* Where a weight is: in which word of its filter, and which of that word's codes. */
typedef struct {
    Expr *filter, *block, *word;
    Expr *plane, *byte; /* the code is number plane * WORD_BYTES + byte */
} BlockPlace;

/* A float32: code - zero, or the 16-bit float. */
Expr *lower_block_steps(Lowering *lw, const BlockMatrix *matrix, BlockPlace place);
/* `steps`, times the scale of the block. */
Expr *lower_block_scaled(Lowering *lw, const BlockMatrix *matrix, BlockPlace place, Expr *steps);

#endif
