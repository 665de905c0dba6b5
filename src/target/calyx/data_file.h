/* Reads a model's inputs from a data file in Calyx's JSON format. */
#ifndef INGOT_TARGET_CALYX_DATA_FILE_H
#define INGOT_TARGET_CALYX_DATA_FILE_H

#include "target/compiled.h"

/* The elements of each input. Weights in the file must be the model's own, and every other memory
 * in it is passed over. */
const void **calyx_read_inputs(Context *cx, const Compiled *compiled, const char *path);

#endif
