/* The lines that only a report on Calyx hardware has. */
#ifndef INGOT_CLI_CALYX_H
#define INGOT_CLI_CALYX_H

#include <jansson.h>

/* The cycles and each layer's error, after a simulation. */
void calyx_print_totals(const json_t *report);

#endif
