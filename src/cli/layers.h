/* The table of layers that `inspect` and `profile` print. */
#ifndef INGOT_CLI_LAYERS_H
#define INGOT_CLI_LAYERS_H

#include <jansson.h>

/* The totals, the inputs and outputs, and the table; with times, if the report has them. */
void layers_print(const json_t *report);

#endif
