/* Elements of fewer than 8 bits, which files pack and a graph holds in a byte each. */
#ifndef INGOT_IMPORT_NARROW_H
#define INGOT_IMPORT_NARROW_H

#include "base/tensor.h"

/* `type` is a tiny one, or int8 or uint8 for the same integers. Elements fill each packed byte from
 * its lowest bits, and a row does not start a new one. */
Tensor narrow_unpacked(Context *cx, Type type, const uint8_t *packed, int bits);

#endif
