#include "import/narrow.h"

Tensor narrow_unpacked(Context *cx, Type type, const uint8_t *packed, int bits)
{
    int sign = dtype_is_signed(type.dtype) << (bits - 1), mask = (1 << bits) - 1;
    int8_t *values = NEW_ARRAY(cx, int8_t, type_count(type));
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        values[i] = (int8_t)(((packed[i * bits / 8] >> (i * bits % 8) & mask) ^ sign) - sign);
    return tensor_view(type, values);
}
