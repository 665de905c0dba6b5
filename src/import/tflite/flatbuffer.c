#include "import/tflite/flatbuffer.h"

#include <assert.h>

enum { OFFSET_BYTES = 4, VTABLE_ENTRY_BYTES = 2, VTABLE_HEADER_ENTRIES = 2 };

void flat_refuse(const FlatFile *file, const char *fault)
{
    fail_at(file->cx, NULL,
            "the TensorFlow Lite file is truncated or damaged: %s\n"
            "  help: copy or convert it again",
            fault);
}

const uint8_t *flat_bytes(const FlatFile *file, int64_t at, int64_t size)
{
    if (at < 0 || size < 0 || size > (int64_t)file->bytes.size - at)
        flat_refuse(file, "it points past its own end");
    return file->bytes.data + at;
}

static Value load(const FlatFile *file, int64_t at, DType dtype)
{
    return value_load(dtype, flat_bytes(file, at, (int64_t)dtype_size(dtype)));
}

static int64_t follow(const FlatFile *file, int64_t at)
{
    return at + load(file, at, DTYPE_UINT32).integer;
}

FlatTable flat_root(const FlatFile *file)
{
    return (FlatTable){file, follow(file, 0)};
}

static int64_t vtable_entry(FlatTable table, int64_t entry)
{
    int64_t vtable = table.at - load(table.file, table.at, DTYPE_INT32).integer;
    return load(table.file, vtable + entry * VTABLE_ENTRY_BYTES, DTYPE_UINT16).integer;
}

static int vtable_fields(FlatTable table)
{
    return table.at ? (int)vtable_entry(table, 0) / VTABLE_ENTRY_BYTES - VTABLE_HEADER_ENTRIES : 0;
}

/* 0 if the field is absent. */
static int64_t field_position(FlatTable table, int field)
{
    if (field >= vtable_fields(table))
        return 0;
    int64_t offset = vtable_entry(table, VTABLE_HEADER_ENTRIES + field);
    return offset ? table.at + offset : 0;
}

bool flat_has(FlatTable table, int field)
{
    return field_position(table, field) != 0;
}

int flat_field_count(FlatTable table)
{
    int count = vtable_fields(table);
    while (count > 0 && !flat_has(table, count - 1))
        count--;
    return count;
}

int64_t flat_integer(FlatTable table, int field, DType dtype, int64_t absent)
{
    int64_t at = field_position(table, field);
    return at ? load(table.file, at, dtype).integer : absent;
}

float flat_float(FlatTable table, int field)
{
    int64_t at = field_position(table, field);
    return at ? (float)load(table.file, at, DTYPE_FLOAT32).real : 0;
}

FlatTable flat_table(FlatTable table, int field)
{
    int64_t at = field_position(table, field);
    return (FlatTable){table.file, at ? follow(table.file, at) : 0};
}

FlatVector flat_vector(FlatTable table, int field, DType dtype)
{
    int64_t at = flat_table(table, field).at;
    if (!at)
        return (FlatVector){.dtype = dtype};
    int64_t count = load(table.file, at, DTYPE_INT32).integer;
    const uint8_t *data =
        flat_bytes(table.file, at + OFFSET_BYTES, count * (int64_t)dtype_size(dtype));
    return (FlatVector){data, (int)count, dtype};
}

Value flat_item(FlatVector vector, int position)
{
    assert(position >= 0 && position < vector.count);
    return value_load(vector.dtype, vector.data + (size_t)position * dtype_size(vector.dtype));
}

const char *flat_string(FlatTable table, int field)
{
    FlatVector text = flat_vector(table, field, DTYPE_UINT8);
    if (!text.count)
        return "";
    if (*flat_bytes(table.file, text.data - table.file->bytes.data + text.count, 1))
        flat_refuse(table.file, "a name has no end");
    return (const char *)text.data;
}

int flat_table_count(FlatTable table, int field)
{
    return flat_vector(table, field, DTYPE_UINT32).count;
}

FlatTable flat_table_at(FlatTable table, int field, int64_t position)
{
    if (position < 0 || position >= flat_table_count(table, field))
        flat_refuse(table.file, "an index is past the end of its list");
    int64_t first = flat_table(table, field).at + OFFSET_BYTES;
    return (FlatTable){table.file, follow(table.file, first + position * OFFSET_BYTES)};
}
