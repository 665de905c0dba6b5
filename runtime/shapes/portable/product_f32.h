/* The shapes of the float products in ISO C. */
#pragma once

#include "shapes/block_product.h"
#include "shapes/finish.h"
#include "shapes/image.h"
#include "shapes/strides.h"

/* A tile's sums fill six vectors of 128 bits, or most of the 32 registers of a scalar FPU. */
enum { EIGHT = 8, TILE_PIXELS = 3 };

/* A long sum has this many levels of totals, and the lowest takes this many terms. */
enum { TOTAL_LEVELS = 3, TERMS_IN_BLOCK = 256 };

/* How sums are made and finished. */
typedef struct {
    FinishShape finish;
    int has_low, has_high; /* or that bound is left out: tcc takes -INFINITY for no constant */
    void (*apply_gate)(const GateShape *gate, float *eight); /* or NULL */
    int batch;       /* the most pixels that share a strip of weights */
    int strip_depth; /* the most weights of each filter in a strip */
    int is_long;
    int part, parts; /* of the filters, where threads share those */
} SumsShape;

typedef struct ConvolutionCall ConvolutionCall;

/* Weights `at` to `at + count` of a panel's filters, side by side. */
typedef const float *FetchStrip(const ConvolutionCall *call, int panel, int at, int count);

typedef struct {
    ImageShape image;
    int groups, filters; /* the filters of each group */
    int joins_taps;      /* those along a row of the window are one run of memory */
    int is_compact;      /* a group's last panel is only as wide as its filters */
    SumsShape sums;
    FetchStrip *fetch;
    /* Of compressed weights, as in BlockProduct. */
    int bits, block;
    Held codes_as, scales_as, zeros_as;
    float zero;
    int input_rows, residual_rows, output_rows; /* that their rings hold */
} ConvolutionShape;

typedef struct {
    int inner_batch, rows, depth, columns;
    Strides left, right; /* left.column is 1 */
    SumsShape sums;
    float scale;
} MatricesShape;
