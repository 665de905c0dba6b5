/* What becomes of an int32 sum, and where it goes. */
#pragma once

typedef enum {
    RESCALE_NOT,   /* the sums are the result */
    RESCALE_FLOAT, /* ONNX: a float product, rounded to even */
    /* TensorFlow Lite's double rounding, or TVM's single one. The compiler proves for each channel
     * that one fused multiply-add gives the same for every sum that can occur; a block with a
     * channel where none does takes the fixed-point form. */
    RESCALE_PROVED,
    RESCALE_FIXED,
    RESCALE_EITHER,
} Rescale;

/* An unsigned result is computed as a signed one, 128 lower. */
typedef struct {
    int zero, low, high;
    int is_unsigned;
} NarrowingShape;

typedef struct {
    int rescale;
    NarrowingShape to;
    int stride;      /* from one pixel of the output to the next */
    int magnifies;   /* a float factor is 1 or more, so its product may not fit an int32 */
    int rounds_once; /* the fixed-point form is TVM's */
} RequantizeShape;
