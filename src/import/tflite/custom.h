/* The options of a custom operator that is built in. Each accessor refuses the model if it lacks
 * what is asked for. */
#ifndef INGOT_IMPORT_TFLITE_CUSTOM_H
#define INGOT_IMPORT_TFLITE_CUSTOM_H

#include "import/tflite/step.h"

/* Most are a map from names to values. An integer is held to the range of an int32. */
int64_t custom_integer(const Step *step, const char *name);
int64_t custom_between(const Step *step, const char *name, int64_t least, int64_t most);
double custom_real(const Step *step, const char *name);
/* A list, as an int64 vector. */
Tensor custom_integers(const Step *step, const char *name);
/* For an option that may be left out. */
bool custom_has(const Step *step, const char *name);

/* Some are the bytes of a C struct of ints. This is the one at a position. */
int64_t custom_member(const Step *step, int position);

#endif
