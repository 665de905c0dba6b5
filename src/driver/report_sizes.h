/* What the report says of sizes that vary. */
#ifndef INGOT_DRIVER_REPORT_SIZES_H
#define INGOT_DRIVER_REPORT_SIZES_H

#include "target/run.h"

/* For a type that varies: `min_shape` and `axes`. */
void report_set_axes(Context *cx, json_t *object, Type type);
/* For a plan that varies: `variable_shapes` and `sizes`. */
void report_set_sizes(Context *cx, json_t *object, const Plan *plan);
/* Adds the shapes and the work of the last run to a report that has its layers. */
void report_set_actual(Context *cx, json_t *report, const Plan *plan, const Measurements *measured);

#endif
