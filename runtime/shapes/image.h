/* The sizes of an image, and of the window that slides over it. */
#pragma once

typedef struct {
    int in, out; /* sizes of the input and the output */
    int taps, stride, dilation;
    int pad;    /* before the input */
    int spread; /* input elements lie this far apart, as in a transposed convolution */
} AxisShape;

typedef struct {
    AxisShape y, x;
    int channels;
} ImageShape;
