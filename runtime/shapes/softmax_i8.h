/* The shape of an 8-bit softmax. */
#pragma once

typedef struct {
    int width;
    int input_flip, output_flip; /* 0x80 for a signed type, which makes its order unsigned */
} SoftmaxI8;
