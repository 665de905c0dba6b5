/* Scales, zero points and fused activations. The reference kernels work out some ratios of scales
 * in float32 and others in double, and results depend on which: so scales are floats here, and each
 * converter widens them where the reference does. */
#ifndef INGOT_IMPORT_TFLITE_QUANTIZED_H
#define INGOT_IMPORT_TFLITE_QUANTIZED_H

#include "import/tflite/step.h"
#include "op/quantize.h"

/* real = scale * (stored - zero) */
typedef struct {
    float scale;
    int32_t zero;
} Affine;

typedef enum { FUSED_NONE, FUSED_RELU, FUSED_RELU_N1_TO_1, FUSED_RELU6, FUSED_TANH } Fused;

/* Refuses a scale that is negative, infinite or NaN, whether or not an operator would read it. */
void affine_check_scales(Context *cx, const ModelTensor *tensor);
/* For a tensor with one positive scale. */
Affine affine_of(Context *cx, const ModelTensor *tensor);
/* For weights, whose scale may be 0. One scale stands for all channels. */
Affine affine_of_channel(Context *cx, const ModelTensor *tensor, int64_t channel);
/* The axis of `type` that has a scale for each position, or -1 if there is only one scale. */
int affine_axis(Context *cx, const ModelTensor *tensor, Type type);
/* The scales, and the zero points, as constants that broadcast to `type`. */
Node *affine_scales(Graph *g, const ModelTensor *tensor, Type type);
Node *affine_zeros(Graph *g, const ModelTensor *tensor, Type type);

/* Whether an input has 8 or 16 bits and a scale. */
bool step_is_quantized(const Step *step, int position);
Affine step_input_affine(const Step *step, int position);
Affine step_output_affine(const Step *step);
/* Refuses an input that is quantised. */
Node *step_plain_input(const Step *step, int position);
/* An input less its zero point, as int32. */
Node *step_centred_input(const Step *step, int position);
/* What stands for 0 in an input: its zero point, if it has one. */
Node *step_input_zero(const Step *step, int position);
/* Refuses a quantised input unless it has one of these numbers of bytes, and the output's type. */
void step_require_bytes(const Step *step, int position, size_t most);

/* Refuses a ratio that is negative, not finite or too large to shift by. */
FixedScale step_fixed_scale(const Step *step, double real);

/* The output's type and zero point, with the range that lies between two real bounds. */
Narrowing step_narrowing_between(const Step *step, float low, float high);
Narrowing step_narrowing(const Step *step, Fused activation);
/* Applies a fused activation to floats or plain integers. */
Node *step_activate(const Step *step, Node *x, Fused activation);

#endif
