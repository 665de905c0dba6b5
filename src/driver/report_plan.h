/* What the report's page needs to know of a plan, beyond the report. Only runtime/page reads it,
 * so it may change freely. */
#ifndef INGOT_DRIVER_REPORT_PLAN_H
#define INGOT_DRIVER_REPORT_PLAN_H

#include "driver/report.h"

/* Time is counted in the report's layers, with one step before the first and one after the last.
 *   blocks: where each tensor lies, and from which layer to which
 *   calls:  for each layer, the parts of blocks that it reads and writes
 *   loops:  their first and last layers, and their trips */
json_t *report_plan(Context *cx, const Compiled *compiled);

#endif
