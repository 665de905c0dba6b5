/* The elements of an input that is staged. */
#pragma once

/* Bytes become what the kernel multiplies. */
enum { STAGED_FLOATS, STAGED_DOT_INPUTS, STAGED_UNSIGNED_BYTES };

typedef struct {
    int staged_as;
    int is_signed; /* of bytes */
    int zero;      /* what the padding holds */
} Elements;
