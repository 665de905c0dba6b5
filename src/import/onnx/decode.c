#include "import/onnx/decode.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "import/narrow.h"
#include "import/onnx/onnx.h"

static void *allocate_for_decoder(void *cx, size_t size)
{
    return allocate(cx, 1, size);
}

static void leave_to_arena(void *cx, void *memory)
{
    (void)cx, (void)memory;
}

void *onnx_decode(Context *cx, const Origin *origin, const ProtobufCMessageDescriptor *descriptor,
                  Bytes bytes, const char *what)
{
    ProtobufCAllocator allocator = {allocate_for_decoder, leave_to_arena, cx};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
    if (!message)
        fail_at(cx, origin,
                "this is no ONNX %s, or it is truncated or damaged\n"
                "  help: export or download the file again",
                what);
    return message;
}

/* Element types */

enum { NOT_COMPILED = -1 };

static const struct {
    int dtype;
    const char *name; /* of those that are not compiled */
} elements[] = {
    {NOT_COMPILED, "undefined"},
    {DTYPE_FLOAT32, NULL},
    {DTYPE_UINT8, NULL},
    {DTYPE_INT8, NULL},
    {DTYPE_UINT16, NULL},
    {DTYPE_INT16, NULL},
    {DTYPE_INT32, NULL},
    {DTYPE_INT64, NULL},
    {NOT_COMPILED, "string"},
    {DTYPE_BOOL, NULL},
    {DTYPE_FLOAT16, NULL},
    {DTYPE_FLOAT64, NULL},
    {DTYPE_UINT32, NULL},
    {DTYPE_UINT64, NULL},
    {NOT_COMPILED, "complex64"},
    {NOT_COMPILED, "complex128"},
    {DTYPE_BFLOAT16, NULL},
    {DTYPE_FLOAT8_E4M3FN, NULL},
    {DTYPE_FLOAT8_E4M3FNUZ, NULL},
    {DTYPE_FLOAT8_E5M2, NULL},
    {DTYPE_FLOAT8_E5M2FNUZ, NULL},
    {DTYPE_UINT4, NULL},
    {DTYPE_INT4, NULL},
    {DTYPE_FLOAT4_E2M1FN, NULL},
    {DTYPE_FLOAT8_E8M0FNU, NULL},
    {DTYPE_UINT2, NULL},
    {DTYPE_INT2, NULL},
    {DTYPE_FLOAT6_E2M3FN, NULL},
    {DTYPE_FLOAT6_E3M2FN, NULL},
};

bool onnx_element_type(int64_t element, DType *dtype)
{
    if (element < 0 || element >= COUNT(elements) || elements[element].dtype == NOT_COMPILED)
        return false;
    *dtype = (DType)elements[element].dtype;
    return true;
}

const char *onnx_element_name(Context *cx, int64_t element)
{
    if (element < 0 || element >= COUNT(elements))
        return format(cx, "number %" PRId64, element);
    const char *name = elements[element].name;
    return name ? name : dtype_name((DType)elements[element].dtype);
}

const char *onnx_element_remedy(int64_t element)
{
    if (element == ELEMENT_STRING)
        return "turn text into numbers before the model, and export the numeric part alone; in "
               "scikit-learn, apply an OrdinalEncoder first and train the pipeline on its codes";
    return "export the model with real numbers, and a last axis of 2 for complex ones";
}

DType onnx_dtype(Context *cx, const Origin *origin, int64_t element)
{
    DType dtype = DTYPE_BOOL;
    if (!onnx_element_type(element, &dtype))
        fail_at(cx, origin, "the element type %s is not supported\n  help: %s",
                onnx_element_name(cx, element), onnx_element_remedy(element));
    return dtype;
}

/* Tensors */

enum { LOCATION_EXTERNAL = 1 };

static const char *external_entry(const Onnx__Tensor *stored, const char *key)
{
    for (size_t i = 0; i < stored->n_external; i++)
        if (strcmp(stored->external[i]->key, key) == 0)
            return stored->external[i]->value;
    return NULL;
}

static size_t external_size(Context *cx, const Origin *origin, const Onnx__Tensor *stored,
                            const char *key, size_t otherwise)
{
    const char *text = external_entry(stored, key);
    if (!text)
        return otherwise;
    char *end;
    errno = 0;
    long long size = strtoll(text, &end, 10);
    if (errno || end == text || *end || size < 0)
        fail_at(cx, origin, "the %s of its external data, '%s', is not a size", key,
                printable(cx, text));
    return (size_t)size;
}

static Bytes external_file(TensorReader *reader, const Origin *origin, const char *path)
{
    Context *cx = reader->cx;
    const Bytes *known = table_get_named(&reader->files, path);
    if (known)
        return *known;
    if (!reader->request || !reader->request->read_beside)
        fail_at(cx, origin,
                "its data is in the separate file '%s'\n"
                "  help: load the model from its path, or save it with the data inside",
                printable(cx, path));
    Bytes file = reader->request->read_beside(cx, reader->request->owner, origin, path);
    table_put_named(cx, &reader->files, path, duplicate(cx, &file, sizeof file));
    return file;
}

static Bytes external_bytes(TensorReader *reader, const Origin *origin, const Onnx__Tensor *stored,
                            Type type)
{
    Context *cx = reader->cx;
    const char *path = external_entry(stored, "location");
    if (!path)
        fail_at(cx, origin, "its data is external, but no file is named");
    size_t offset = external_size(cx, origin, stored, "offset", 0);
    size_t length = external_size(cx, origin, stored, "length", (size_t)type_bytes(type));
    Bytes file = external_file(reader, origin, path);
    if (offset > file.size || length > file.size - offset)
        fail_at(cx, origin,
                "its %zu bytes at offset %zu lie outside '%s', which has %zu\n"
                "  help: copy the data file that was saved with this model",
                length, offset, printable(cx, path), file.size);
    return (Bytes){length ? file.data + offset : NULL, length};
}

/* Types without a list of their own keep their bits in the low bytes of a wider one. */
static Bytes narrowed(Context *cx, const void *items, size_t count, size_t wide, size_t narrow)
{
    if (wide == narrow)
        return (Bytes){items, count * wide};
    uint8_t *bytes = allocate(cx, count, narrow);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * narrow, (const uint8_t *)items + i * wide, narrow);
    return (Bytes){bytes, count * narrow};
}

static Bytes listed_bytes(Context *cx, const Onnx__Tensor *stored, DType dtype)
{
    size_t size = dtype_size(dtype);
    if (dtype == DTYPE_FLOAT32)
        return narrowed(cx, stored->floats, stored->n_floats, size, size);
    if (dtype == DTYPE_FLOAT64)
        return narrowed(cx, stored->doubles, stored->n_doubles, size, size);
    if (dtype == DTYPE_INT64)
        return narrowed(cx, stored->int64s, stored->n_int64s, size, size);
    if (dtype == DTYPE_UINT32 || dtype == DTYPE_UINT64)
        return narrowed(cx, stored->uint64s, stored->n_uint64s, sizeof(uint64_t), size);
    return narrowed(cx, stored->int32s, stored->n_int32s, sizeof(int32_t), size);
}

static Tensor tensor_of_type(TensorReader *reader, const Origin *origin, const Onnx__Tensor *stored,
                             Type type)
{
    Context *cx = reader->cx;
    Bytes bytes = {stored->raw.data, stored->raw.len};
    if (stored->location == LOCATION_EXTERNAL)
        bytes = external_bytes(reader, origin, stored, type);
    else if (!bytes.size)
        bytes = listed_bytes(cx, stored, type.dtype);
    if (bytes.size != (size_t)type_bytes(type))
        fail_at(cx, origin,
                "%s needs %" PRId64 " bytes, but has %zu\n"
                "  help: the file is damaged; export or download it again",
                type_text(cx, type), type_bytes(type), bytes.size);
    return tensor_view(type, bytes.data);
}

Tensor onnx_tensor(TensorReader *reader, const Origin *origin, const Onnx__Tensor *stored)
{
    Context *cx = reader->cx;
    DType dtype = onnx_dtype(cx, origin, stored->element);
    Type type = type_checked(cx, origin, dtype, (int64_t)stored->n_dims, stored->dims);
    int bits = dtype_bits(dtype);
    /* A list has an entry for each element of 6 bits, but for each byte of smaller ones. */
    bool is_listed = stored->location != LOCATION_EXTERNAL && !stored->raw.len;
    if (bits >= 8 || (bits == 6 && is_listed))
        return tensor_of_type(reader, origin, stored, type);
    Type bytes = TYPE(DTYPE_UINT8, (type_count(type) * bits + 7) / 8);
    return narrow_unpacked(cx, type, tensor_of_type(reader, origin, stored, bytes).data, bits);
}

/* Indices are positions in the flattened tensor, or rows of coordinates. -1 if out of range. */
static int64_t sparse_position(const Tensor *indices, int64_t entry, Type type)
{
    if (indices->type.rank == 1)
        type = TYPE(type.dtype, type_count(type));
    int64_t position = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        int64_t at = tensor_integer(indices, entry * type.rank + axis);
        if (at < 0 || at >= type.dims[axis])
            return -1;
        position = position * type.dims[axis] + at;
    }
    return position;
}

Tensor onnx_sparse_tensor(TensorReader *reader, const Origin *origin,
                          const Onnx__SparseTensor *stored)
{
    Context *cx = reader->cx;
    if (!stored->values || !stored->indices)
        fail_at(cx, origin, "a sparse tensor lacks its values or indices");
    Tensor values = onnx_tensor(reader, origin, stored->values);
    Tensor indices = onnx_tensor(reader, origin, stored->indices);
    Type type = type_checked(cx, origin, values.type.dtype, (int64_t)stored->n_dims, stored->dims);
    int64_t count = type_count(values.type), size = (int64_t)dtype_size(type.dtype);
    if (type_count(indices.type) != count * (indices.type.rank == 1 ? 1 : type.rank) ||
        type_count(type) > MAX_FOLDED_WORK)
        fail_at(cx, origin, "cannot expand a sparse %s with the indices %s", type_text(cx, type),
                type_text(cx, indices.type));
    char *dense = allocate(cx, 1, (size_t)type_bytes(type));
    for (int64_t i = 0; i < count; i++) {
        int64_t position = sparse_position(&indices, i, type);
        if (position < 0)
            fail_at(cx, origin, "an index leaves the sparse %s", type_text(cx, type));
        value_store(type.dtype, dense + position * size, tensor_value(&values, i));
    }
    return tensor_view(type, dense);
}

/* A saved sequence or optional value decodes as a tensor too, with its name for a shape. */
static bool lacks_elements(const Onnx__Tensor *stored)
{
    for (size_t i = 0; i < stored->n_dims; i++)
        if (stored->dims[i] == 0)
            return false;
    return !stored->raw.len && !stored->n_floats && !stored->n_doubles && !stored->n_int32s &&
           !stored->n_int64s && !stored->n_uint64s && !stored->n_external;
}

Tensor onnx_read_tensor(Context *cx, Bytes bytes)
{
    const Onnx__Tensor *stored = onnx_decode(cx, NULL, &onnx__tensor__descriptor, bytes, "tensor");
    if (!stored->element)
        fail_at(cx, NULL, "this is no ONNX tensor\n  help: save the data with numpy.save");
    if (stored->element != ELEMENT_STRING && lacks_elements(stored))
        fail_at(cx, NULL,
                "this holds no tensor, but perhaps a sequence or an optional value\n"
                "  help: a model's inputs and outputs are tensors; save each with numpy.save");
    return onnx_tensor(&(TensorReader){.cx = cx}, NULL, stored);
}
