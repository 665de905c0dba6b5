/* What the StableHLO operators share. Exporters for PyTorch and JAX leave one in a model where
 * TensorFlow Lite has no operator of its own. They work on stored values, whatever the scales. */
#ifndef INGOT_IMPORT_TFLITE_STABLEHLO_H
#define INGOT_IMPORT_TFLITE_STABLEHLO_H

#include "import/tflite/step.h"

/* What a subgraph of two scalars does, which a field of the options names: one operation, whose
 * operands commute, or SCALAR_SELECT if it returns the second. Any other is refused. */
ScalarOp stablehlo_combination(const Step *step, int field);
/* On bools, a sum or a maximum is an or, and a product or a minimum an and. */
ScalarOp stablehlo_for_type(ScalarOp op, DType dtype);
/* A list in the options with `count` elements. If it is absent, each is `usual`. */
KnownIntegers stablehlo_list(const Step *step, int field, int count, int64_t usual);

#endif
