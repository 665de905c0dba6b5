/* A libFuzzer target for each reader, chosen by $INGOT_READER; README.md tells how to run them.
 *
 * An input is a plain file of the reader's format. Its hash picks the target and an option, so
 * every emitter is reached and a finding can be given to `ingot` as it is. Nothing is built or run.
 */
#include <assert.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <xxhash.h>

#include "api/handle.h"
#include "driver/targets.h"
#include "host/file.h"
#include "host/npy.h"
#include "host/tensor_file.h"
#include "pass/train/checkpoint.h"

/* The product's 10 s, as the sanitizers and counters slow it by more than three times. It is CPU
 * time, so that a busy machine makes no findings. */
enum { MAX_SECONDS = 30, WEIGHT_BYTES = 1 << 14 };

typedef struct {
    const char *name, *path;
    /* Changes a request whose model is the input. NULL if that is what the reader takes. */
    void (*place)(Context *cx, CompileRequest *request, Bytes input);
} Reader;

static void use_model(Context *cx, CompileRequest *request, const char *path)
{
    request->path = path;
    request->import.model = file_read(cx, path);
}

static void place_params(Context *cx, CompileRequest *request, Bytes input)
{
    request->import.params_path = request->path;
    request->import.params = input;
    use_model(cx, request, "tests/import/relay/recorded/parameters.relay");
}

/* No mutation would pass the checksum, so most inputs are given the right one. */
static void place_checkpoint(Context *cx, CompileRequest *request, Bytes input)
{
    enum { MODEL_HASH_AT = 16 };
    request->options.training.checkpoint_path = request->path;
    use_model(cx, request, "examples/digits/float/model.onnx");
    uint64_t hash = XXH3_64bits(request->import.model.data, request->import.model.size);
    if (input.size < MODEL_HASH_AT + sizeof hash ||
        memcmp(input.data + MODEL_HASH_AT, &hash, sizeof hash) != 0)
        use_model(cx, request, "examples/digits/int8/model.tflite");
    if (input.size > sizeof(uint32_t) && input.data[input.size - 1] % 16) {
        Text sealed = text_new(cx);
        text_add_bytes(&sealed, input.data, input.size - sizeof(uint32_t));
        checkpoint_seal(&sealed);
        input.data = duplicate(cx, sealed.data, sealed.size);
    }
    request->options.training.checkpoint = input;
}

/* The tensor becomes a constant of a model that is made for its shape, and often not its type. */
static void place_tensor(Context *cx, CompileRequest *request, Bytes input)
{
    cx->subject = request->path;
    Tensor tensor = tensor_file_decode(cx, input);
    (void)npy_encode(cx, "again.npy", &tensor);
    Text shape = text_new(cx);
    for (int axis = 0; axis < tensor.type.rank; axis++)
        text_print(&shape, "%s%" PRId64, axis ? ", " : "", tensor.type.dims[axis]);
    DType dtypes[] = {tensor.type.dtype, DTYPE_FLOAT32, DTYPE_INT32, DTYPE_INT8};
    const char *type = format(cx, "Tensor[(%s), %s]", text_string(&shape),
                              dtype_name(dtypes[input.data[input.size - 1] % COUNT(dtypes)]));
    const char *model = format(cx, "def @main(%%x: %s, %%w: %s) { add(%%x, %%w) }", type, type);
    list_push(cx, &request->import.inputs,
              (GivenInput){GIVEN_CONSTANT, "w", request->path, .tensor = tensor});
    request->path = "model.relay";
    request->import.model = (Bytes){(const uint8_t *)model, strlen(model)};
}

static const Reader readers[] = {
    {"onnx", "model.onnx", NULL},
    {"tflite", "model.tflite", NULL},
    {"relay", "model.relay", NULL},
    {"script", "model.py", NULL},
    {"npy", "tensor.pb", place_tensor}, /* so that what is no .npy is read as ONNX's tensor */
    {"params", "model.params", place_params},
    {"checkpoint", "model.checkpoint", place_checkpoint},
};

static const Reader *chosen_reader(void)
{
    const char *name = getenv("INGOT_READER");
    for (int i = 0; name && i < COUNT(readers); i++)
        if (strcmp(readers[i].name, name) == 0)
            return &readers[i];
    (void)fputs("error: INGOT_READER must name a reader\n", stderr);
    exit(2);
}

/* Whatever file a model names holds the same bytes, which are valid for every element type. */
static Bytes read_beside(Context *cx, const void *owner, const Origin *origin, const char *path)
{
    (void)owner, (void)origin, (void)path;
    uint8_t *bytes = allocate(cx, 1, WEIGHT_BYTES);
    for (int i = 0; i < WEIGHT_BYTES; i += 3)
        bytes[i] = 1;
    return (Bytes){bytes, WEIGHT_BYTES};
}

/* Attributes are only read for an operator that a script defines. Some seeds have this one. */
static GivenOperator definition(void)
{
    static const char script[] =
        "def affine(x, gain=1.0, weights=(1,), label='', output_0_shape=(), **others):\n"
        "    y = output_tensor(x.shape)\n"
        "    for i in range(x.size):\n"
        "        y.flat[i] = x.flat[i] * gain + weights[0]\n"
        "    return y\n";
    return (GivenOperator){"Affine", "affine.py", {(const uint8_t *)script, sizeof script - 1}};
}

static void compile(Context *cx, Ingot *ingot, void *data)
{
    const Reader *reader = chosen_reader();
    Model model = {.path = reader->path, .bytes = *(const Bytes *)data};
    CompileRequest request = handle_request(cx, ingot, &model, (GivenInputs){0}, GIVEN_EXAMPLE);
    request.import.read_beside = read_beside;
    list_push(cx, &request.import.definitions, definition());
    if (reader->place)
        reader->place(cx, &request, request.import.model);
    Compiled compiled = compile_model(cx, &request);
    (void)report_text(cx, &compiled, NULL);
}

static void set_option(Ingot *ingot, const char *name, const char *value)
{
    if (getenv("INGOT_EXPLAIN"))
        (void)printf("--%s %s\n", name, value ? value : ""), (void)fflush(stdout);
    IngotStatus status = ingot_set_option(ingot, name, value);
    assert(status == INGOT_OK);
}

static void choose_options(Ingot *ingot, uint64_t hash)
{
    static const char *const options[][2] = {
        {"ram", "2K"},    {"train", "all"},    {"train", "bias"},  {"io", "int8"},
        {"threads", "2"}, {"weights", "file"}, {"dim", "batch=1"}, {"no-memory-reuse", NULL},
    };
    if (getenv("INGOT_TARGET")) {
        set_option(ingot, "target", getenv("INGOT_TARGET"));
        return;
    }
    int count;
    const Target *const *targets = targets_all(&count);
    set_option(ingot, "target", targets[hash % (uint64_t)count]->name);
    uint64_t option = (hash >> 32) % (uint64_t)(3 * COUNT(options)); /* most have none */
    if (option < COUNT(options))
        set_option(ingot, options[option][0], options[option][1]);
}

/* libFuzzer keeps the input of a run that aborts, and shows where it was. */
static void on_timeout(int number)
{
    (void)number;
    abort();
}

static void allow_seconds(int seconds)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_timeout}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Ingot *ingot = ingot_new();
    choose_options(ingot, XXH3_64bits(data, size));
    allow_seconds(MAX_SECONDS);
    IngotStatus status = handle_act(ingot, compile, &(Bytes){data, size});
    allow_seconds(0);
    /* With no tool to run and no file to write, a plain failure is a fault of our own. */
    if (getenv("INGOT_EXPLAIN") || status == INGOT_FAILED)
        (void)printf("status %d %s\n", status, ingot_error(ingot)), (void)fflush(stdout);
    assert(status != INGOT_FAILED);
    ingot_free(ingot);
    return 0;
}
