/* What becomes of a float sum, and where it goes. */
#pragma once

typedef struct {
    float low, high; /* the activation, or infinities */
    int stride;      /* from one pixel of the output to the next */
    int channels;    /* the same for the residual */
    int has_residual;
} FinishShape;
