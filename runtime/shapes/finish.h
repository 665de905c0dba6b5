/* What becomes of a float sum, and where it goes. */
#pragma once

enum { GATE_NONE, GATE_LOGISTIC, GATE_ERF };

/* SiLU or GELU: x times a curve from 0 to 1, which is taken at linear * x + cubic * x^3. */
typedef struct {
    int kind;
    float linear, cubic;
} GateShape;

typedef struct {
    float low, high; /* the activation, or infinities */
    int stride;      /* from one pixel of the output to the next */
    int channels;    /* the same for the residual */
    int has_residual;
    GateShape gate; /* comes last */
} FinishShape;
