/* The kernels that resizing and sampling interpolate with. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_INTERPOLATION_H
#define INGOT_IMPORT_ONNX_OPERATORS_INTERPOLATION_H

#include "import/onnx/translation.h"

/* The value is how far the kernel reaches to each side. */
typedef enum { INTERPOLATE_NEAREST, INTERPOLATE_LINEAR, INTERPOLATE_CUBIC } Interpolation;

/* From the attribute `mode`, under its old names too. */
Interpolation onnx_interpolation(Call *call, Interpolation otherwise);

/* The weight of a sample at `distance`. `sharpness` is the cubic kernel's free coefficient. */
Node *onnx_interpolation_weight(Graph *g, Interpolation kind, Node *distance, double sharpness);

/* A whole float coordinate as an int32 index, held inside an axis of `size`. */
Node *onnx_held_index(Graph *g, Node *coordinate, int64_t size);
/* `value` where the coordinate is from `low` to `high`, and `otherwise` elsewhere. */
Node *onnx_where_within(Graph *g, Node *coordinate, double low, double high, Node *value,
                        double otherwise);
/* Only the condition of that. */
Node *onnx_is_within(Graph *g, Node *coordinate, double low, double high);

#endif
