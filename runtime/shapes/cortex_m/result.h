/* What becomes of an int32 sum, and where it goes. */
#pragma once

typedef enum {
    ROUND_NOT,    /* the sums are the result */
    ROUND_TWICE,  /* TensorFlow Lite; a scale is a multiplier and a shift to the left */
    ROUND_FLOAT,  /* ONNX; a scale is a float's mantissa and a shift to the right */
    ROUND_ONCE,   /* Relay; a scale is as in TensorFlow Lite, and its shift is negative */
    ROUND_RELU,   /* the usual kind, where no negative result gets past the clamp */
    ROUND_SIGNED, /* the usual kind otherwise */
} Rounding;

typedef struct {
    int rounding;
    int zero, low, high;
    int stride; /* bytes from one pixel of the result to the next */
} ResultShape;
