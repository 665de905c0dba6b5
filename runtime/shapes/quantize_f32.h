/* The shape of a quantisation whose scale each run finds. */
#pragma once

typedef struct {
    int width;
} QuantizeF32;
