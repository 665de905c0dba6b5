#include "import/format.h"

#include <string.h>
#include <strings.h>

#include "base/contents.h"
#include "import/onnx/onnx.h"
#include "import/relay/relay.h"
#include "import/script/script.h"
#include "import/tflite/tflite.h"

#define FROM_KERAS "convert the Keras model with tf.lite.TFLiteConverter.from_keras_model"
#define FROM_TORCH "export the PyTorch model with torch.onnx.export"
#define FROM_TENSORFLOW "convert it with tf.lite.TFLiteConverter"

/* Files that people mistake for a model. A row applies if both its magic and its extension do. */
static const struct {
    const char *magic, *extension, *what, *remedy;
} impostors[] = {
    {"\x89HDF", "", "an HDF5 file, as Keras saves", FROM_KERAS},
    {"PK\3\4", ".keras", "a Keras checkpoint", FROM_KERAS},
    {"PK\3\4", ".pt", "a PyTorch checkpoint", FROM_TORCH},
    {"PK\3\4", ".pth", "a PyTorch checkpoint", FROM_TORCH},
    {"PK\3\4", "", "a zip archive, as PyTorch and Keras checkpoints are",
     "unpack it if it holds a model; otherwise " FROM_TORCH ", or " FROM_KERAS},
    {"\x80\2", "", "a Python pickle, as older PyTorch checkpoints are", FROM_TORCH},
    {"\x80\3", "", "a Python pickle", "export the model in it to ONNX or TFLite"},
    {"\x80\4", "", "a Python pickle", "export the model in it to ONNX or TFLite"},
    {"\x80\5", "", "a Python pickle", "export the model in it to ONNX or TFLite"},
    {"\x1f\x8b", "", "a gzip archive", "unpack it first"},
    {"\x93NUMPY", "", "a NumPy array", "give the model first, and arrays after -i"},
    {"\xb7\x9c\x04\x05\x4f\x8d\xe5\xf7", "", "a file of Relay weights",
     "give the Relay text as the model, and this file after --params"},
    {"GGUF", "", "a GGUF file", "export the original model to ONNX"},
    {"INGOTCKP", "", "an Ingot checkpoint", "give the model first, and this after --checkpoint"},
    {"", "saved_model.pb", "a TensorFlow SavedModel", FROM_TENSORFLOW},
    {"\n", ".pb", "a frozen TensorFlow graph", FROM_TENSORFLOW},
};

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

/* The length of a JSON header, in eight bytes, and then that header. */
static bool is_safetensors(Bytes file)
{
    return file.size > 8 && memcmp(file.data + 4, "\0\0\0\0{", 5) == 0;
}

static _Noreturn void refuse_as(Context *cx, const char *what, const char *remedy)
{
    fail_at(cx, NULL, "this is %s, not an ONNX or TFLite model\n  help: %s", what, remedy);
}

static void refuse_impostor(Context *cx, Bytes file)
{
    if (is_safetensors(file))
        refuse_as(cx, "a safetensors file, of weights without a graph", FROM_TORCH);
    for (int i = 0; i < COUNT(impostors); i++)
        if (contents_start_with(file, impostors[i].magic) &&
            format_has_extension(cx->subject, impostors[i].extension))
            refuse_as(cx, impostors[i].what, impostors[i].remedy);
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
