#include "import/format.h"

#include <string.h>
#include <strings.h>

#include "base/contents.h"
#include "import/impostor.h"
#include "import/onnx/onnx.h"
#include "import/relay/relay.h"
#include "import/script/script.h"
#include "import/tflite/tflite.h"

bool format_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

void format_require_contents(Context *cx, Bytes file)
{
    if (!file.size)
        fail_at(cx, NULL, "the file is empty\n  help: export or download it again");
    contents_require_downloaded(cx, cx->subject, file);
}

/* Protocol buffers end at 2 GiB, and text is read whole. A TFLite file may hold all its weights. */
static void require_size(Context *cx, Bytes file)
{
    int gibibytes = tflite_recognize(file) ? 64 : 2;
    if (file.size <= (uint64_t)gibibytes << 30)
        return;
    refuse_impostor(cx, file);
    fail_at(cx, NULL,
            "the file is too large; the limit is %d GiB\n"
            "  help: keep the weights in a file of their own, such as ONNX's external data",
            gibibytes);
}

Graph *format_import(Context *cx, const ImportRequest *request)
{
    Bytes file = request->model;
    require_size(cx, file);
    format_require_contents(cx, file);
    if (request->entry && !tflite_recognize(file))
        fail(cx, STATUS_BAD_USAGE,
             "%s: error: --entry is for a TFLite model's signatures, and this is none\n"
             "  help: leave it out",
             printable(cx, cx->subject));
    bool named_script = format_has_extension(cx->subject, ".py");
    if (!named_script && relay_recognize(file))
        return relay_import(cx, request);
    bool named_relay = format_has_extension(cx->subject, ".relay");
    if (request->params_path && !named_relay)
        fail(cx, STATUS_BAD_USAGE,
             "%s: error: --params is for Relay text, and this is none\n"
             "  help: to make an input a constant, use --const NAME=FILE.npy",
             printable(cx, cx->subject));
    if (tflite_recognize(file))
        return tflite_import(cx, tflite_own_request(cx, request));
    refuse_impostor(cx, file);
    /* ONNX has no magic number, but every writer starts with the tag of ir_version. */
    if (contents_start_with(file, "\x08") || format_has_extension(cx->subject, ".onnx"))
        return onnx_import(cx, request);
    if (named_script)
        return script_import(cx, request);
    if (named_relay)
        return relay_import(cx, request);
    fail_at(cx, NULL,
            "this is not an ONNX or TFLite model, or its start is damaged\n"
            "  help: give a .onnx, .tflite, .relay or .py file; if this is one, export it again");
}

EntryRequests format_entries(Context *cx, const ImportRequest *request)
{
    if (request->entry || !tflite_recognize(request->model))
        return (EntryRequests){.first = *request};
    require_size(cx, request->model);
    return tflite_entries(cx, request);
}
