#include "import/tflite/flexbuffer.h"

#include <string.h>

#include "base/text.h"

static int64_t flex_read(const FlatFile *file, int64_t at, int64_t width)
{
    if (width != 1 && width != 2 && width != 4 && width != 8)
        flat_refuse(file, "a custom operator's options are malformed");
    int64_t value = 0;
    memcpy(&value, flat_bytes(file, at, width), (size_t)width);
    return value;
}

/* An offset or a count, neither of which can exceed the size of the whole. */
static int64_t flex_size(const FlatFile *file, int64_t at, int64_t width)
{
    int64_t size = flex_read(file, at, width);
    flat_bytes(file, 0, size);
    return size;
}

static int64_t flex_target(Flex flex)
{
    return flex.at - flex_size(flex.file, flex.at, flex.width);
}

bool flex_is_list(Flex flex)
{
    return (flex.type >= FLEX_VECTOR && flex.type <= FLEX_REALS) || flex.type == FLEX_BOOLS;
}

int64_t flex_count(Flex flex)
{
    return flex_size(flex.file, flex_target(flex) - flex.inner_width, flex.inner_width);
}

static Flex flex_at(const FlatFile *file, int64_t at, int64_t width, int64_t packed_type)
{
    return (Flex){file, at, width, (int)(packed_type >> 2), 1 << (packed_type & 3)};
}

Flex flex_item(Flex list, int64_t position)
{
    int64_t start = flex_target(list), width = list.inner_width;
    int type = list.type == FLEX_BOOLS ? FLEX_BOOL : list.type - FLEX_INTEGERS + FLEX_INTEGER;
    int64_t packed = list.type <= FLEX_VECTOR
                         ? flex_read(list.file, start + flex_count(list) * width + position, 1)
                         : (int64_t)type * 4;
    return flex_at(list.file, start + position * width, width, packed);
}

const char *flex_text(Flex flex)
{
    int64_t start = flex_target(flex);
    const uint8_t *text = flat_bytes(flex.file, start, 1);
    return format(flex.file->cx, "%.*s", (int)((int64_t)flex.file->bytes.size - start), text);
}

Bytes flex_bytes(Flex flex)
{
    int64_t size = flex_count(flex);
    return (Bytes){flat_bytes(flex.file, flex_target(flex), size), (size_t)size};
}

bool flex_number(Flex flex, DType dtype, Value *value)
{
    static const DType integers[] = {
        [1] = DTYPE_INT8, [2] = DTYPE_INT16, [4] = DTYPE_INT32, [8] = DTYPE_INT64};
    int64_t bits = flex_read(flex.file, flex.at, flex.width);
    DType stored = flex.type == FLEX_INTEGER ? integers[flex.width] : DTYPE_INT64;
    if (flex.type == FLEX_REAL)
        stored = flex.width == 8 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    *value = value_cast(value_load(stored, &bits), stored, dtype);
    return (flex.type >= FLEX_INTEGER && flex.type <= FLEX_REAL) || flex.type == FLEX_BOOL;
}

bool flex_root(const FlatFile *file, int type, Flex *root)
{
    const uint8_t *bytes = file->bytes.data;
    int64_t size = (int64_t)file->bytes.size, width = size > 2 ? bytes[size - 1] : 0;
    if (!width || width > 8 || width & (width - 1) || bytes[size - 2] >> 2 != type)
        return false;
    *root = flex_at(file, size - 2 - width, width, bytes[size - 2]);
    return true;
}

const char *flex_key(Flex map, int64_t position)
{
    int64_t start = flex_target(map), inner = map.inner_width;
    int64_t keys = flex_target((Flex){map.file, start - 3 * inner, .width = inner});
    int64_t width = flex_size(map.file, start - 2 * inner, inner);
    return flex_text((Flex){map.file, keys + position * width, .width = width});
}
