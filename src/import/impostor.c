#include "import/impostor.h"

#include <string.h>

#include "base/contents.h"
#include "base/text.h"

#define FROM_KERAS                                                                    \
    "load the Keras model with keras.saving.load_model, and convert it with tf.lite." \
    "TFLiteConverter.from_keras_model"
#define FROM_KERAS_WEIGHTS                                                       \
    "build the Keras model, call its load_weights, and convert it with tf.lite." \
    "TFLiteConverter.from_keras_model"
#define FROM_TORCH "load it into the PyTorch model, and export that with torch.onnx.export"
#define FROM_HUB \
    "export the original model, such as with: optimum-cli export onnx --model NAME FOLDER"
#define FROM_SKLEARN "skl2onnx.to_onnx(model, rows[:1].astype('float32'))"
#define FROM_XGBOOST "export it with onnxmltools.convert_xgboost"
#define FROM_LIGHTGBM "export it with onnxmltools.convert_lightgbm"
#define UNPICKLE "load it with joblib.load, and "

typedef struct {
    const char *mark; /* that its contents have somewhere near one end; "" is in any */
    const char *what, *remedy;
} Kind;

/* A zip archive lists its files at its end. */
static const Kind archives[] = {
    {"model.weights.h5", "a Keras model", FROM_KERAS},
    {"archive_format", "a program from torch.export (.pt2)",
     "export it with torch.onnx.export(torch.export.load(FILE), f='model.onnx', dynamo=True)"},
    {"constants.pkl", "a TorchScript model",
     "export it with torch.onnx.export(torch.jit.load(FILE), inputs, 'model.onnx', dynamo=False)"},
    {"data.pkl", "a PyTorch checkpoint", FROM_TORCH},
    {"schema.json", "a scikit-learn model that skops saved",
     "load it with skops.io.load, and export it with " FROM_SKLEARN},
    {"", "a zip archive", "unpack it, and give the model in it"},
};

/* A pickle names the modules of its objects. The others' models may hold scikit-learn's too. */
static const Kind pickles[] = {
    {"sklearn.pipeline", "a pickled scikit-learn pipeline",
     UNPICKLE "export it with " FROM_SKLEARN},
    {"xgboost.", "a pickled XGBoost model", UNPICKLE FROM_XGBOOST},
    {"lightgbm.", "a pickled LightGBM model", UNPICKLE FROM_LIGHTGBM},
    {"sklearn.", "a pickled scikit-learn model", UNPICKLE "export it with " FROM_SKLEARN},
    {"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", "a PyTorch checkpoint", FROM_TORCH},
    {"", "a Python pickle",
     "export the model in it, as with torch.onnx.export or skl2onnx.to_onnx"},
};

static const Kind hierarchies[] = {
    {"model_config", "a Keras model in HDF5", FROM_KERAS},
    {"", "an HDF5 file, as Keras saves weights without a graph", FROM_KERAS_WEIGHTS},
};

/* Each list ends with a kind that any file is. */
static const struct {
    const char *magic;
    const Kind *kinds;
} containers[] = {{"PK\3\4", archives}, {"\x80\2", pickles}, {"\x80\3", pickles},
                  {"\x80\4", pickles},  {"\x80\5", pickles}, {"\x89HDF", hierarchies}};

/* Here the mark is at the very start. */
static const Kind plain_kinds[] = {
    {"\x1f\x8b", "a gzip archive", "unpack it with gunzip or tar -xf, and give the model in it"},
    {"\x78\x5e", "zlib data, as joblib.dump compresses it",
     UNPICKLE "export it with " FROM_SKLEARN},
    {"\x78\x9c", "zlib data, as joblib.dump compresses it",
     UNPICKLE "export it with " FROM_SKLEARN},
    {"\x78\xda", "zlib data, as joblib.dump compresses it",
     UNPICKLE "export it with " FROM_SKLEARN},
    {"\x93NUMPY", "a NumPy array", "give the model first, and arrays after -i"},
    {"\xb7\x9c\x04\x05\x4f\x8d\xe5\xf7", "a file of Relay weights",
     "give the Relay text as the model, and this file after --params"},
    {"GGUF", "a GGUF file, of weights without a graph", FROM_HUB},
    {"INGOTCKP", "an Ingot checkpoint", "give the model first, and this after --checkpoint"},
    {"{\"learner\"", "an XGBoost model", "load it with xgboost.Booster, and " FROM_XGBOOST},
    {"tree\nversion=", "a LightGBM model", "load it with lightgbm.Booster, and " FROM_LIGHTGBM},
    {"tree\r\nversion=", "a LightGBM model", "load it with lightgbm.Booster, and " FROM_LIGHTGBM},
};

static _Noreturn void refuse_as(Context *cx, const char *what, const char *remedy)
{
    fail_at(cx, NULL, "this is %s, not an ONNX or TFLite model\n  help: %s", what, remedy);
}

static bool has_at(Bytes file, size_t offset, const char *bytes, size_t size)
{
    return file.size >= offset + size && memcmp(file.data + offset, bytes, size) == 0;
}

#define HAS_AT(file, offset, literal) has_at(file, offset, literal, sizeof(literal) - 1)

static bool mentions(Bytes file, const char *mark)
{
    enum { NEAR = 1 << 20 };
    size_t size = strlen(mark);
    for (size_t at = 0; at < file.size && at < NEAR; at++)
        if (has_at(file, at, mark, size) || has_at(file, file.size - 1 - at, mark, size))
            return true;
    return false;
}

/* Where the first field of a protocol buffer's message starts, after the length at `offset`. */
static size_t after_length(Bytes file, size_t offset)
{
    while (offset < file.size && file.data[offset] & 0x80)
        offset++;
    return offset + 1;
}

/* The first starts as ONNX of version 1 does, but has a message where that has a name. */
static void refuse_tensorflow(Context *cx, Bytes file)
{
    if (HAS_AT(file, 0, "\x08\x01\x12") && HAS_AT(file, after_length(file, 3), "\n"))
        refuse_as(cx, "the graph of a TensorFlow SavedModel",
                  "convert its folder with tf.lite.TFLiteConverter.from_saved_model");
    if (HAS_AT(file, 0, "\n") && HAS_AT(file, after_length(file, 1), "\n") &&
        mentions(file, "\x12\x0bPlaceholder"))
        refuse_as(cx, "a frozen TensorFlow graph",
                  "convert it with tf.compat.v1.lite.TFLiteConverter.from_frozen_graph");
}

/* Flat buffers have their mark after an offset, and the others start with lengths. */
static void refuse_marked_inside(Context *cx, Bytes file)
{
    if (HAS_AT(file, 4, "ORTM"))
        refuse_as(cx, "a model in ONNX Runtime's own format (.ort)",
                  "give the .onnx file that it was made from, or open it in ONNX Runtime with "
                  "SessionOptions.optimized_model_filepath = 'model.onnx' and no optimisations");
    if (HAS_AT(file, 4, "ET1") && !HAS_AT(file, 0, "\x08"))
        refuse_as(cx, "an ExecuTorch program (.pte)",
                  "export the PyTorch model that it was made from with torch.onnx.export");
    if (HAS_AT(file, 4, "\0\0\0\0{"))
        refuse_as(cx, "a safetensors file, of weights without a graph",
                  FROM_TORCH "; or " FROM_HUB);
    if (HAS_AT(file, 0, "{L\0\0\0\0\0\0\0\7learner"))
        refuse_as(cx, "an XGBoost model", "load it with xgboost.Booster, and " FROM_XGBOOST);
}

void refuse_impostor(Context *cx, Bytes file)
{
    refuse_marked_inside(cx, file);
    refuse_tensorflow(cx, file);
    for (int i = 0; i < COUNT(plain_kinds); i++)
        if (contents_start_with(file, plain_kinds[i].mark))
            refuse_as(cx, plain_kinds[i].what, plain_kinds[i].remedy);
    for (int i = 0; i < COUNT(containers); i++)
        for (const Kind *kind = containers[i].kinds; contents_start_with(file, containers[i].magic);
             kind++)
            if (mentions(file, kind->mark))
                refuse_as(cx, kind->what, kind->remedy);
}
