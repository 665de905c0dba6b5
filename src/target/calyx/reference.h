/* Follows a simulation layer by layer with the float model, to measure what fixed point loses and
 * to find where it overflows. */
#ifndef INGOT_TARGET_CALYX_REFERENCE_H
#define INGOT_TARGET_CALYX_REFERENCE_H

#include <jansson.h>

#include "host/runner.h"
#include "target/calyx/design.h"

typedef struct Reference Reference;

/* Whether what a layer leaves in this argument is compared. */
bool reference_watches(const Argument *argument);

/* NULL for a model without floats. */
Reference *reference_new(Context *cx, const Design *design);
/* Starts a run. `inputs` holds the elements of each. */
void reference_start(Reference *reference, int64_t run, const void *const *inputs);
/* The hardware has finished this layer. `words` has those of each argument that is watched, and
 * NULL for the others. */
void reference_follow(Context *cx, Reference *reference, int layer, const int64_t *const *words);

/* The value of plan->failure in the float model's run. */
int32_t reference_failed_check(const Reference *reference);
/* Fails if any run so far overflowed, with the first layer that did and a format for them all. */
void reference_require_range(Context *cx, const Reference *reference, const RunRequest *request);
/* Adds to the report's fields, and to those of each of its layers. */
void reference_report(const Reference *reference, json_t *fields, json_t *layer_fields);

#endif
