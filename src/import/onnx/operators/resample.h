/* Resizes a tensor, one axis at a time. Coordinates are float32, as in ONNX Runtime, so that
 * nearest neighbours agree. They are built as nodes, which fold into tables where sizes are fixed.
 */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_RESAMPLE_H
#define INGOT_IMPORT_ONNX_OPERATORS_RESAMPLE_H

#include "import/onnx/operators/interpolation.h"

typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP_AND_RESIZE,
} Mapping;

typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, TOWARD_SOURCE } NearestRule;

typedef struct {
    Size from, to;
    Node *scale;       /* a float32 scalar */
    Node *start, *end; /* of the region that is cropped, or NULL */
} ResizedAxis;

typedef struct {
    Graph *g;
    Interpolation kind;
    Mapping mapping;
    NearestRule nearest;
    bool antialias, exclude_outside;
    double sharpness, outside_value;
    ResizedAxis axes[MAX_RANK];
} Resize;

bool onnx_is_resized(ResizedAxis axis);
Node *onnx_resample(Resize resize, Node *x);

#endif
