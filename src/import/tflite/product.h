/* Convolutions and matrix products. */
#ifndef INGOT_IMPORT_TFLITE_PRODUCT_H
#define INGOT_IMPORT_TFLITE_PRODUCT_H

#include "import/tflite/step.h"
#include "op/window.h"

/* Pads a window as the option in field 0 says, which is where every windowed operator has it. */
void product_pad_window(const Step *step, Window *window, Type image);

/* Whether the step is a two-dimensional convolution without padding or strides. */
bool product_can_dilate(const Step *step);
/* Such a convolution on another image, with its dilation multiplied by these factors. */
Node *product_dilated(const Step *step, Node *image, const int64_t factors[2]);

#endif
