/* Discrete Fourier transforms of any length, in n log n, as NumPy defines them. */
#ifndef INGOT_OP_FOURIER_H
#define INGOT_OP_FOURIER_H

#include "graph/graph.h"

enum { MAX_FOURIER_LENGTH = 1 << 24 };

typedef struct {
    Size length; /* of the signal; the input is cut or filled with zeros to suit it */
    bool inverse;
    /* The spectrum is only bins 0 to length / 2, which say all about a real signal. */
    bool one_sided;
} Fourier;

/* Along the last axis but one. The last has a real part and an imaginary one, which the input may
 * lack. Only the result of a one-sided inverse does. */
Node *build_fourier(Graph *g, Node *x, Fourier fourier);

#endif
