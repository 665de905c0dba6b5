/* The shape of float attention. */
#pragma once

/* What a mask does to a score. */
enum {
    ATTENTION_UNMASKED,
    ATTENTION_ADDS,   /* a float */
    ATTENTION_KEEPS,  /* a bool; where it is false, the score becomes `fill` */
    ATTENTION_HIDES,  /* the same where it is true */
    ATTENTION_ENDS,   /* an int32 for each query, plus `shift`: its first key that is hidden */
    ATTENTION_STARTS, /* the same, for its first key that is not */
};

/* Which queries take nothing from any key, instead of giving NaN. */
enum { ATTENTION_ZEROES_NONE, ATTENTION_ZEROES_HIDDEN, ATTENTION_ZEROES_NAN };

enum { ATTENTION_MASKS = 4 };
/* A tile is this many vectors of queries, or one. Keys and channels are padded to whole steps. */
enum { ATTENTION_VECTORS = 3, ATTENTION_STEP = 8, ATTENTION_BLOCK = 64 };
/* A single row takes several blocks of keys together, and its weights go several vectors at once.
 */
enum { ATTENTION_ROW_BLOCKS = 4, WEIGHTS_AT_ONCE = 4 };

typedef struct {
    int offset, batch, head, row, column;
} HeadStrides;

typedef struct {
    int kind, shift;
    float fill;
    HeadStrides strides;
} AttentionMask;

typedef struct {
    int groups, sharers; /* the heads of the keys, and the heads of queries that share each */
    int queries, keys;
    int depth, channels; /* of a key, and of a value */
    int band, block;     /* the most queries and keys that scratch holds */
    int step;            /* the keys or channels in a tile of several vectors */
    int zeroes;
    float scale, cap;
    HeadStrides query, key, value, output; /* the columns of the first and last are 1 apart */
    AttentionMask mask_0, mask_1, mask_2, mask_3; /* in order; those that end or start come last */
} AttentionF32;
