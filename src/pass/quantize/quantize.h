/* Turns a float graph into the int8 one that the TensorFlow Lite importer would build for such a
 * model: one scale and zero point for each activation, and symmetric weights with a scale for each
 * channel. Its inputs and outputs stay float; pass_integer_edges drops their conversions.
 *
 * The label of each int8 tensor has its real scale. A channel's weights have the scale of its
 * requantize, times that of the result, over that of the input. */
#ifndef INGOT_PASS_QUANTIZE_QUANTIZE_H
#define INGOT_PASS_QUANTIZE_QUANTIZE_H

#include "pass/interpret/samples.h"

typedef enum { RANGES_MIN_MAX, RANGES_ROBUST } RangeMethod;

typedef struct {
    RangeMethod ranges;
    bool without_bias_correction;
    Strings kept; /* layers or source operators that the user wants in float */
} QuantizeOptions;

typedef struct {
    const Origin *origin;
    const char *reason;
} FloatOperator;

typedef struct {
    double low, high;
} Interval;

/* One tensor, in both graphs. */
typedef struct {
    const Origin *origin;
    const Node *real, *bytes;
    Quantization quantization;
    Interval matters; /* its readers treat all values past either end alike */
} Int8Layer;

typedef struct {
    const Graph *before;
    Graph *after;
    LIST(FloatOperator) floats;
    LIST(Int8Layer) layers;
} Int8Model;

/* Refuses a graph that is already quantised, or has no floats. */
void quantize_require_float(const Graph *graph);

/* The graph has been through pass_layout. With `integer_edges`, nothing reads a float32 input or
 * makes a float32 output except a conversion. */
Int8Model pass_quantize(const Graph *graph, Samples calibration, const QuantizeOptions *options,
                        bool integer_edges);

/* Signal-to-noise ratios against the float graph, in decibels. */
typedef struct {
    const Origin *origin;
    int position;   /* among the layers */
    double overall; /* with the noise of all layers before it */
    double own;     /* when those are as exact as int8 can hold them */
} LayerNoise;

/* One for each of the model's layers, worst first. */
const LayerNoise *quantize_measure_noise(const Int8Model *model, Samples samples);

#endif
