#include "import/narrow.h"

Tensor narrow_unpacked(Context *cx, Type type, const uint8_t *packed, int bits)
{
    int sign = (type.dtype == DTYPE_INT8) << (bits - 1), mask = (1 << bits) - 1;
    int8_t *values = NEW_ARRAY(cx, int8_t, type_count(type));
    for (int64_t i = 0, count = type_count(type); i < count; i++) {
        const uint8_t *first = packed + i * bits / 8;
        int shift = (int)(i * bits % 8), both = first[0] | (shift + bits > 8 ? first[1] << 8 : 0);
        values[i] = (int8_t)(((both >> shift & mask) ^ sign) - sign);
    }
    return tensor_view(type, values);
}
