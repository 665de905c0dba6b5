/* Where the elements of a batch of matrices lie. */
#pragma once

typedef struct {
    int offset, outer, inner; /* of the first matrix, and along the two batch axes */
    int row, column;
} Strides;
