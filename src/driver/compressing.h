/* --compress: from the user's options to pass/shrink, and from there to the report. */
#ifndef INGOT_DRIVER_COMPRESSING_H
#define INGOT_DRIVER_COMPRESSING_H

#include <jansson.h>

#include "driver/quantizing.h"
#include "pass/shrink/shrink.h"

typedef enum { ACTIVATIONS_AS_FILE, ACTIVATIONS_FLOAT32, ACTIVATIONS_INT8 } Activations;

typedef struct Compression {
    bool is_wanted;
    WeightForm form;
    int block_width; /* in which the target wants a product's weights */
    Strings kept;
    SampleFiles calibration;

    /* What came of it, for all of the model's entries. */
    bool rounds_inputs;
    Weights weights;
    bool has_begun; /* with the first entry, whose inputs the samples are */
    int64_t samples;
    Outcome outcome;
} Compression;

/* A copy of the user's settings for one compilation, or NULL without --compress. */
Compression *compression_begin(Context *cx, const Compression *settings,
                               const Quantizing *quantizing, ImportRequest *request);

/* `options` has what the target allows. */
Graph *compression_run(Compression *compression, const Graph *graph, ShrinkOptions options);

/* A new value for the report's `compression`. */
json_t *compression_report(Context *cx, const Compression *compression);

/* Indexed by WeightForm and by Activations, less one; they end with NULL. */
extern const char *const compression_form_names[], *const activations_names[];

#endif
