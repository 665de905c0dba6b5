/* The bits of floats that C has no type for: those of 16 bits or fewer. */
#ifndef INGOT_BASE_SMALL_FLOAT_H
#define INGOT_BASE_SMALL_FLOAT_H

#include "base/dtype.h"

double small_float_decode(DType dtype, unsigned bits);
/* Rounds to the nearest, as NumPy's ml_dtypes does. What is too large becomes an infinity; in a
 * type that has none, a NaN; and in a type that has neither, the largest number. */
unsigned small_float_encode(DType dtype, double real);
/* The largest finite number. */
double small_float_largest(DType dtype);

#endif
