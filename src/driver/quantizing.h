/* --quantize: from the user's calibration files to the quantiser, and from there to the report. */
#ifndef INGOT_DRIVER_QUANTIZING_H
#define INGOT_DRIVER_QUANTIZING_H

#include <jansson.h>

#include "driver/calibration.h"
#include "pass/quantize/quantize.h"

typedef struct Quantizing {
    SampleFiles calibration;
    QuantizeOptions options;

    /* What came of it. */
    bool after_checkpoint; /* trained float weights were loaded first */
    int64_t samples;
    Int8Model model;
    const LayerNoise *noise; /* if somebody has measured it */
} Quantizing;

/* A copy of the user's settings for one compilation, or NULL without calibration data. That data
 * fixes the model's open sizes, if nothing else in the request does. */
Quantizing *quantizing_begin(Context *cx, const Quantizing *settings, ImportRequest *request);

/* For a model that is not being quantised. */
void quantizing_refuse_methods(Context *cx, const QuantizeOptions *options);

Graph *quantizing_run(Quantizing *quantizing, const Graph *graph, bool integer_edges);

/* A new value for the report's `quantization`. */
json_t *quantizing_report(Context *cx, const Quantizing *quantizing);

/* Indexed by RangeMethod; ends with NULL. */
extern const char *const quantizing_range_names[];

#endif
