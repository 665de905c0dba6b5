/* Integers of 2 or 4 bits, which a graph holds in a byte each. */
#ifndef INGOT_IMPORT_NARROW_H
#define INGOT_IMPORT_NARROW_H

#include "base/tensor.h"

/* `type` is of int8 or uint8. Elements fill each packed byte from its lowest bits, and a row does
 * not start a new one. */
Tensor narrow_unpacked(Context *cx, Type type, const uint8_t *packed, int bits);

#endif
