/* The attributes that convolutions and pools share, and their layout. ONNX images have their
 * channels first and ours have them last; the layout pass cancels the transposes between them. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_WINDOW_H
#define INGOT_IMPORT_ONNX_OPERATORS_WINDOW_H

#include "import/onnx/translation.h"
#include "op/product.h"

typedef enum { AUTO_PAD_NONE, AUTO_PAD_VALID, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER } AutoPad;

/* An input, with its channels moved last. */
Node *onnx_image(const Call *call, int position);
Node *onnx_channels_first(Graph *g, Node *image);

AutoPad onnx_auto_pad(Call *call);
/* From `strides`, `dilations`, `pads` and `kernel_shape`, which must agree with any `sizes`. */
Window onnx_stated_window(Call *call, Type image, Integers sizes);
/* The same, with `auto_pad` applied. */
Window onnx_window(Call *call, Type image, Integers sizes);
/* The image and the weights are channels-last. */
Convolution onnx_convolution(Call *call, Type image, Type weights);

/* For each place of a window and each of its taps, [places, taps]: the position among the image's
 * flattened spatial axes, and whether that is inside the image and not padding. */
typedef struct {
    Node *position, *inside;
    Node *coordinates[MAX_WINDOW_RANK]; /* along each axis, perhaps outside the image */
} WindowTaps;

WindowTaps onnx_window_taps(Graph *g, const Window *window, Type image);

#endif
