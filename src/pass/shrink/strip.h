/* A few filters of a matrix, side by side. Each lane of a vector then works on a filter of its own,
 * so no result depends on the vector's width, and a matrix that is stored by columns is read in
 * whole cache lines. */
#ifndef INGOT_PASS_SHRINK_STRIP_H
#define INGOT_PASS_SHRINK_STRIP_H

#include "base/tensor.h"

enum { STRIP_FILTERS = 16 };

#define FOR_LANES(lane) for (int(lane) = 0; (lane) < STRIP_FILTERS; (lane)++)

/* One number for each filter. */
typedef struct {
    float of[STRIP_FILTERS];
} Lanes;

/* Reads the filters from `first` on, as [depth]. Lanes past the last filter get zeros. */
void strip_read(const Tensor *rows, int64_t first, Lanes *strip);

int64_t rows_depth(const Tensor *rows);
/* Whether two matrices have the same values, however each is stored. */
bool rows_are_alike(Context *cx, const Tensor *a, const Tensor *b);

#endif
