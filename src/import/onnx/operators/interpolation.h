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

/* A float32 scalar. */
Node *onnx_float_size(Graph *g, Size size);
/* A coordinate, held from 0 to the last position of an axis of `size`. */
Node *onnx_held_coordinate(Graph *g, Node *coordinate, Size size);
/* The same for a whole one, as an int32 index. */
Node *onnx_held_index(Graph *g, Node *coordinate, Size size);
/* Whether a coordinate is at most `margin` outside the first and last positions of such an axis. */
Node *onnx_is_within(Graph *g, Node *coordinate, Size size, int margin);
/* `value` where the coordinate is within the axis, and `otherwise` elsewhere. */
Node *onnx_where_within(Graph *g, Node *coordinate, Size size, Node *value, double otherwise);

#endif
