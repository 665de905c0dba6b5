#include "host/tensor_file.h"

#include <ctype.h>
#include <string.h>

#include "base/contents.h"
#include "host/file.h"
#include "host/npy.h"
#include "import/format.h"
#include "import/onnx/onnx.h"

enum { MAX_STEM_BYTES = 230 }; /* file systems stop at 255 */

Tensor tensor_file_decode(Context *cx, Bytes file)
{
    format_require_contents(cx, file);
    if (contents_start_with(file, NPY_MAGIC))
        return npy_decode(cx, file);
    if (format_has_extension(cx->subject, ".pb"))
        return onnx_read_tensor(cx, file);
    if (contents_start_with(file, "PK\3\4"))
        fail_at(cx, NULL,
                "this is a zip archive, as .npz is, not one array\n"
                "  help: save each array by itself with numpy.save");
    fail_at(cx, NULL,
            "this is not a .npy file or an ONNX .pb tensor\n"
            "  help: load the data in Python, and write it with numpy.save");
}

Tensor tensor_file_read(Context *cx, const char *path)
{
    const char *subject = cx->subject;
    cx->subject = path;
    Tensor tensor = tensor_file_decode(cx, file_read(cx, path));
    cx->subject = subject;
    /* A copy, because the caller may keep it while the file is rewritten. */
    return tensor_view(tensor.type,
                       duplicate(cx, tensor_bytes(cx, &tensor), (size_t)type_bytes(tensor.type)));
}

static Text escaped_stem(Context *cx, const char *name, bool *whole)
{
    bool readable = is_plain_utf8(name);
    Text stem = text_new(cx);
    const uint8_t *at = (const uint8_t *)name;
    for (; *at; at++) {
        bool inside_character = readable && (*at & 0xc0) == 0x80;
        if (stem.size >= MAX_STEM_BYTES && !inside_character)
            break;
        bool hides = *at == '.' && !stem.size;
        if (hides || iscntrl(*at) || strchr("/\\:*?\"<>|%~", *at) || (*at >= 0x80 && !readable))
            text_print(&stem, "%%%02X", *at);
        else
            text_add_bytes(&stem, at, 1);
    }
    *whole = !*at && stem.size;
    return stem;
}

const char *tensor_file_name(Context *cx, const char *tensor_name, Table *taken)
{
    bool whole;
    Text stem = escaped_stem(cx, tensor_name, &whole);
    /* Some file systems ignore case. */
    char *key = duplicate(cx, text_string(&stem), stem.size + 1);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    int *uses = table_get_named(taken, key);
    if (!uses) {
        uses = NEW(cx, int);
        table_put_named(cx, taken, key, uses);
    }
    if (++*uses == 1 && whole)
        return format(cx, "%s.npy", text_string(&stem));
    return format(cx, "%s~%d.npy", text_string(&stem), *uses);
}

bool tensor_file_is_data_file(Context *cx, const char *path)
{
    return (format_has_extension(path, ".data") || format_has_extension(path, ".json")) &&
           path_exists(path) && !contents_start_with(file_read(cx, path), NPY_MAGIC);
}
