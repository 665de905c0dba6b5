/* A file is the magic, a version, a length, a Python dictionary of that length, and the elements:
 * {'descr': '<f4', 'fortran_order': False, 'shape': (1, 8), } */
#include "host/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/contents.h"
#include "base/text.h"

#define MARKED_END "),  }"

enum { MAGIC_BYTES = 6, VERSION_BYTES = 2, HEADER_ALIGNMENT = 64, MAX_HEADER_BYTES = 1 << 16 };

static const char *const codes[DTYPE_COUNT] = {
    [DTYPE_BOOL] = "b1",    [DTYPE_INT8] = "i1",    [DTYPE_UINT8] = "u1",    [DTYPE_INT16] = "i2",
    [DTYPE_UINT16] = "u2",  [DTYPE_INT32] = "i4",   [DTYPE_UINT32] = "u4",   [DTYPE_INT64] = "i8",
    [DTYPE_UINT64] = "u8",  [DTYPE_FLOAT16] = "f2", [DTYPE_BFLOAT16] = "u2", [DTYPE_FLOAT32] = "f4",
    [DTYPE_FLOAT64] = "f8",
};

static _Noreturn void refuse_damaged(Context *cx, const char *cause)
{
    fail_at(cx, NULL, "the .npy file is damaged: %s\n  help: save it again with numpy.save", cause);
}

/* Takes everything before the elements off the front of `file`. */
static const char *take_header(Context *cx, Bytes *file)
{
    size_t start = MAGIC_BYTES + VERSION_BYTES;
    if (file->size < start + sizeof(uint32_t))
        refuse_damaged(cx, "it is cut short");
    int version = file->data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        refuse_damaged(cx, format(cx, "there is no format version %d", version));
    uint32_t length = 0;
    size_t length_bytes = version == 1 ? 2 : 4;
    memcpy(&length, file->data + start, length_bytes);
    start += length_bytes;
    if (length > MAX_HEADER_BYTES || length > file->size - start)
        refuse_damaged(cx, "its header is cut short or too long");
    const char *header = format(cx, "%.*s", (int)length, file->data + start);
    *file = (Bytes){file->data + start + length, file->size - start - length};
    return header;
}

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static const char *find_value(Context *cx, const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    if (!at)
        refuse_damaged(cx, format(cx, "its header has no '%s'", key));
    return skip_spaces(at + 1);
}

static DType parse_dtype(Context *cx, const char *value, bool *big_endian)
{
    const char *code = "records";
    if (*value == '\'' || *value == '"') {
        value++;
        *big_endian = *value == '>';
        value += strspn(value, "<>|=");
        code = format(cx, "%.*s", (int)strcspn(value, "'\""), value);
    }
    if (strcmp(code, "V2") == 0) /* how ml_dtypes saves bfloat16 */
        return DTYPE_UINT16;
    /* And its tiny types, which all look alike; only float8_e5m2 is 'f1'. */
    if (strcmp(code, "V1") == 0)
        return DTYPE_UINT8;
    if (strcmp(code, "f1") == 0)
        return DTYPE_FLOAT8_E5M2;
    for (int dtype = 0; !dtype_is_tiny((DType)dtype); dtype++)
        if (strcmp(code, codes[dtype]) == 0)
            return (DType)dtype;
    fail_at(cx, NULL,
            "the array holds '%s', not real numbers of up to 64 bits\n"
            "  help: convert it, as with array.astype(numpy.float32), and save it again",
            printable(cx, code));
}

static Type parse_shape(Context *cx, const char *at, DType dtype)
{
    if (*at != '(')
        refuse_damaged(cx, "its shape is not a tuple");
    LIST(int64_t) dims = {0};
    for (at = skip_spaces(at + 1); *at != ')';) {
        char *end;
        errno = 0;
        int64_t size = strtoll(at, &end, 10);
        if (!isdigit((unsigned char)*at) || errno)
            refuse_damaged(cx, "its shape is not a tuple of sizes");
        list_push(cx, &dims, size);
        at = end + strspn(end, "L, "); /* Python 2 wrote 8L */
    }
    return type_checked(cx, NULL, dtype, dims.count, dims.items);
}

static const void *swapped(Context *cx, const uint8_t *data, Type type)
{
    size_t last = dtype_size(type.dtype) - 1, bytes = (size_t)type_bytes(type);
    uint8_t *copy = allocate(cx, 1, bytes);
    for (size_t i = 0; i < bytes; i++)
        copy[i] = data[i ^ last];
    return copy;
}

static Layout column_major(Type type)
{
    Layout layout = {0};
    for (int axis = 0; axis < type.rank; axis++)
        layout.strides[axis] = type_span(type, 0, axis);
    return layout;
}

Tensor npy_decode(Context *cx, Bytes file)
{
    const char *header = take_header(cx, &file);
    bool big_endian = false;
    DType dtype = parse_dtype(cx, find_value(cx, header, "descr"), &big_endian);
    Type type = parse_shape(cx, find_value(cx, header, "shape"), dtype);
    if ((uint64_t)type_bytes(type) > file.size)
        refuse_damaged(cx, format(cx, "it is cut short; %s takes %" PRId64 " bytes, and it has %zu",
                                  type_text(cx, type), type_bytes(type), file.size));
    Tensor tensor = tensor_view(type, big_endian ? swapped(cx, file.data, type) : file.data);
    char order = *find_value(cx, header, "fortran_order");
    if (order != 'T' && order != 'F')
        refuse_damaged(cx, "its element order is neither True nor False");
    if (order == 'T')
        tensor.layout = column_major(type);
    return tensor;
}

OutputFile npy_encode(Context *cx, const char *name, const Tensor *tensor)
{
    Type type = tensor->type;
    Text header = text_new(cx);
    size_t start = MAGIC_BYTES + VERSION_BYTES + sizeof(uint16_t);
    text_add_bytes(&header, NPY_MAGIC "\1\0\0\0", start);
    text_print(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
               dtype_size(type.dtype) == 1 ? '|' : '<',
               dtype_is_tiny(type.dtype) ? "u1" : codes[type.dtype]);
    for (int axis = 0; axis < type.rank; axis++)
        text_print(&header, "%s%" PRId64, axis ? ", " : "", type.dims[axis]);
    text_add(&header, type.rank == 1 ? "," MARKED_END : MARKED_END);
    while ((header.size + 1) % HEADER_ALIGNMENT)
        text_add(&header, " ");
    text_add(&header, "\n");
    uint16_t length = (uint16_t)(header.size - start);
    memcpy(header.data + start - sizeof length, &length, sizeof length);

    OutputFile file = {.name = name};
    list_push(cx, &file.parts, (Bytes){(const uint8_t *)header.data, header.size});
    list_push(cx, &file.parts, (Bytes){tensor_bytes(cx, tensor), (size_t)type_bytes(type)});
    return file;
}

enum { TEXT_START = MAGIC_BYTES + VERSION_BYTES + sizeof(uint16_t) };

/* Where the shape's bracket closes, or 0. */
static size_t shape_end(Bytes file)
{
    if (file.size <= TEXT_START || !contents_start_with(file, NPY_MAGIC))
        return 0;
    const uint8_t *end = memchr(file.data + TEXT_START, ')', file.size - TEXT_START);
    return end ? (size_t)(end - file.data) : 0;
}

bool npy_is_marked(Bytes file)
{
    size_t end = shape_end(file);
    return end && contents_start_with((Bytes){file.data + end, file.size - end}, MARKED_END);
}

bool npy_same_type(Bytes file, Bytes marked)
{
    size_t end = shape_end(file);
    return end && end == shape_end(marked) &&
           memcmp(file.data + TEXT_START, marked.data + TEXT_START, end - TEXT_START) == 0;
}
