/* The elements of an input that is staged. */
#pragma once

typedef struct {
    int is_bytes;  /* 8-bit elements, staged as DotInput; otherwise floats */
    int is_signed; /* of bytes */
    int zero;      /* what the padding holds */
} Elements;
