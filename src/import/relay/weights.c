#include "import/relay/weights.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/contents.h"
#include "base/list.h"
#include "base/text.h"

#define TENSOR_MAGIC UINT64_C(0xDD5E40F096B4A13F)
#define LIST_MAGIC UINT64_C(0xF7E58D4F05049CB7)

typedef struct {
    Context *cx;
    const char *what; /* for messages */
    Bytes rest;
} Reader;

static _Noreturn void refuse_damage(const Reader *reader, const char *fault)
{
    fail_at(reader->cx, NULL, "%s is damaged: %s\n  help: save or download it again", reader->what,
            fault);
}

static const uint8_t *take_bytes(Reader *reader, uint64_t size)
{
    if (size > reader->rest.size)
        refuse_damage(reader, "it ends too soon");
    const uint8_t *bytes = reader->rest.data;
    reader->rest = (Bytes){bytes + size, reader->rest.size - size};
    return bytes;
}

static uint64_t take(Reader *reader, DType dtype)
{
    return (uint64_t)value_load(dtype, take_bytes(reader, dtype_size(dtype))).integer;
}

/* DLPack's description: a kind, a width and a number of lanes. */
static DType take_dtype(Reader *reader)
{
    static const char *const kinds[] = {"int", "uint", "float", "handle", "bfloat"};
    uint64_t kind = take(reader, DTYPE_UINT8), bits = take(reader, DTYPE_UINT8);
    uint64_t lanes = take(reader, DTYPE_UINT16);
    const char *name =
        format(reader->cx, "%s%" PRIu64, kind < COUNT(kinds) ? kinds[kind] : "custom", bits);
    if (lanes != 1)
        name = format(reader->cx, "%sx%" PRIu64, name, lanes);
    DType dtype = DTYPE_BOOL;
    if (strcmp(name, "uint1") != 0 && (!dtype_from_name(name, &dtype) || dtype_is_tiny(dtype)))
        fail_at(reader->cx, NULL, "%s holds %s, which is not supported", reader->what, name);
    return dtype;
}

static Tensor take_tensor(Reader *reader)
{
    if (take(reader, DTYPE_UINT64) != TENSOR_MAGIC)
        refuse_damage(reader, "a tensor does not start as one should");
    (void)take_bytes(reader, 16); /* a reserved word, and the device */
    uint64_t rank = take(reader, DTYPE_UINT32);
    DType dtype = take_dtype(reader);
    const int64_t *dims = duplicate(reader->cx, take_bytes(reader, 8 * rank), 8 * rank);
    Type type = type_checked(reader->cx, NULL, dtype, (int64_t)rank, dims);
    uint64_t size = take(reader, DTYPE_UINT64);
    if (size != (uint64_t)type_bytes(type))
        refuse_damage(reader, "a tensor's size does not match its shape");
    return tensor_view(type, take_bytes(reader, size));
}

/* TVM prints a v before a name that does not start with a letter. */
static const char *take_name(Reader *reader)
{
    uint64_t length = take(reader, DTYPE_UINT64);
    const uint8_t *bytes = take_bytes(reader, length);
    Text name = text_new(reader->cx);
    text_add(&name, length && isalpha(bytes[0]) ? "" : "v");
    text_add_bytes(&name, bytes, length);
    return text_string(&name);
}

Table relay_read_params(Context *cx, const char *path, Bytes file)
{
    contents_require_downloaded(cx, path, file);
    const char *subject = cx->subject;
    cx->subject = path;
    Reader reader = {cx, "the file", file};
    if (file.size < 8 || take(&reader, DTYPE_UINT64) != LIST_MAGIC)
        fail_at(cx, NULL,
                "this is not a file of Relay parameters\n"
                "  help: write one with tvm.runtime.save_param_dict, or give arrays with --const");
    (void)take(&reader, DTYPE_UINT64); /* reserved */
    Strings names = {0};
    for (uint64_t left = take(&reader, DTYPE_UINT64); left; left--)
        list_push(cx, &names, take_name(&reader));
    if (take(&reader, DTYPE_UINT64) != (uint64_t)names.count)
        refuse_damage(&reader, "it has not as many tensors as names");
    Table tensors = {0};
    for (int i = 0; i < names.count; i++) {
        Tensor tensor = take_tensor(&reader);
        if (table_get_named(&tensors, names.items[i]))
            fail_at(cx, NULL, "two of its tensors would be '%%%s'\n  help: rename one of them",
                    printable(cx, names.items[i]));
        table_put_named(cx, &tensors, names.items[i], duplicate(cx, &tensor, sizeof tensor));
    }
    cx->subject = subject;
    return tensors;
}

/* The metadata is a graph of objects, which refer to one another by position in "nodes". */
struct Metadata {
    const json_t *nodes, *arrays, *version;
    const json_t *constants; /* their positions */
    const Tensor **decoded;  /* by position in `arrays` */
};

static void release_json(void *json)
{
    json_decref(json);
}

/* Positions are numbers in a container, and decimal strings among an object's attributes. */
static size_t position_of(const json_t *position)
{
    if (json_is_string(position) && isdigit((unsigned char)json_string_value(position)[0]))
        return strtoull(json_string_value(position), NULL, 10);
    return json_is_integer(position) ? (size_t)json_integer_value(position) : SIZE_MAX;
}

static const json_t *node_member(const Metadata *metadata, const json_t *position, const char *name)
{
    return json_object_get(json_array_get(metadata->nodes, position_of(position)), name);
}

Metadata *relay_read_metadata(Source *source, const char *json)
{
    json_error_t error;
    size_t size = source->size - (size_t)(json - source->text);
    json_t *document = json_loadb(json, size, 0, &error);
    if (!document)
        source_fail(source, json + (error.position > 0 ? error.position - 1 : 0),
                    "the metadata section is damaged: %s\n  help: save or download the file again",
                    printable(source->cx, error.text));
    context_defer(source->cx, release_json, document);
    Metadata *metadata = NEW(source->cx, Metadata);
    metadata->nodes = json_object_get(document, "nodes");
    metadata->arrays = json_object_get(document, "b64ndarrays");
    metadata->version = json_object_get(json_object_get(document, "attrs"), "tvm_version");
    metadata->decoded = NEW_ARRAY(source->cx, const Tensor *, json_array_size(metadata->arrays));
    const json_t *root = json_object_get(document, "root");
    const json_t *keys = node_member(metadata, root, "keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        if (key && strcmp(key, "relay.Constant") == 0)
            metadata->constants = node_member(
                metadata, json_array_get(node_member(metadata, root, "data"), i), "data");
    }
    return metadata;
}

const char *relay_tvm_version(const Metadata *metadata)
{
    return metadata && json_is_string(metadata->version) ? json_string_value(metadata->version)
                                                         : "";
}

static void decode_base64(Reader *reader, const char *text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t digits[256] = {0};
    for (int i = 0; alphabet[i]; i++)
        digits[(uint8_t)alphabet[i]] = (uint8_t)i;
    size_t length = strspn(text, alphabet), size = 0;
    if (text[length + strspn(text + length, "=\n")])
        refuse_damage(reader, "its data is not base64");
    uint8_t *bytes = allocate(reader->cx, length / 4 + 1, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 6 | digits[(uint8_t)text[i]];
        if (i % 4)
            bytes[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    reader->rest = (Bytes){bytes, size};
}

Tensor relay_constant(Source *source, const char *at, Metadata *metadata, int64_t index)
{
    if (!metadata)
        source_fail(source, at,
                    "this constant is lost: the metadata section was left out of the dump\n"
                    "  help: print the module again with mod.astext(show_meta_data=True)");
    const json_t *attributes =
        node_member(metadata, json_array_get(metadata->constants, (size_t)index), "attrs");
    size_t position = position_of(json_object_get(attributes, "data"));
    const char *text = json_string_value(json_array_get(metadata->arrays, position));
    if (!text)
        source_fail(source, at,
                    "the metadata section has no constant %" PRId64
                    "\n  help: keep the text with the metadata that was printed with it",
                    index);
    if (!metadata->decoded[position]) {
        Reader reader = {.cx = source->cx, .what = "this constant"};
        decode_base64(&reader, text);
        Tensor tensor = take_tensor(&reader);
        metadata->decoded[position] = duplicate(source->cx, &tensor, sizeof tensor);
    }
    return *metadata->decoded[position];
}
