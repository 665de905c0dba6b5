/* The shape of one pass of a Fourier transform of int16. */
#pragma once

#include <stdint.h>

typedef struct FourierShape {
    void (*pass)(const struct FourierShape *shape, const int16_t *input, const int16_t *twiddles,
                 int16_t *output);
    int numbers, results; /* complex numbers in a row of the input, and of the output */
    int joined;           /* the length of the transforms that the pass joins */
} FourierShape;

/* Complex numbers in one of Helium's vectors. */
enum { FOURIER_LANES = 4 };
