/* Compares results with answers that came from elsewhere. */
#ifndef INGOT_API_COMPARE_H
#define INGOT_API_COMPARE_H

#include "api/handle.h"

typedef struct {
    double absolute, relative; /* only the first applies to integers */
} Tolerance;

/* How `got` differs from `want`, as a phrase that follows its name; or NULL. */
const char *compare_tensors(Context *cx, const Tensor *got, Tensor want, Tolerance tolerance);
/* A whole message about one of the results' outputs, or NULL. */
const char *compare_output(Context *cx, const Results *results, int index, Tensor want,
                           Tolerance tolerance);

#endif
