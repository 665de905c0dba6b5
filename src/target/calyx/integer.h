/* The loop IR's integer operations as nets, bit for bit. */
#ifndef INGOT_TARGET_CALYX_INTEGER_H
#define INGOT_TARGET_CALYX_INTEGER_H

#include "loop/scalar.h"
#include "target/calyx/net.h"

/* `dtype` is that of the last operand; with a float type nothing wraps. NULL if the operation has
 * no hardware form. */
Net *integer_apply(Netlist *n, ScalarOp op, DType dtype, Net *const *operands);
Net *integer_cast(Netlist *n, Net *a, DType dtype);

/* a / 2^bits, to nearest. */
Net *integer_round_even(Netlist *n, Net *a, int bits);
/* To the 24 significant bits of a float32, ties to even. */
Net *integer_round_as_float(Netlist *n, Net *a);

/* Shifts `a`, which is above 0, left until bit width - 1 is set, and gives the distance. */
Net *integer_normalize(Netlist *n, Net *a, int width, Net **distance);

#endif
