#include "target/cuda/run.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "host/board.h"
#include "host/environment.h"
#include "host/file.h"
#include "host/process.h"
#include "system/library.h"
#include "target/cuda/target.h"
#include "target/macros.h"
#include "target/runtime.h"

/* The driver's own numbers. */
enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

static const char *find_nvcc(Context *cx)
{
    const char *chosen = environment_value(cx, "NVCC");
    if (chosen)
        return process_find(cx, chosen);
    const char *found = process_find(cx, "nvcc");
    return found ? found : process_find(cx, "/usr/local/cuda/bin/nvcc");
}

static const char *beside_nvcc(Context *cx, const char *relative)
{
    return path_join(cx, path_folder(cx, path_folder(cx, find_nvcc(cx))), relative);
}

/* The folder of its headers: the user's, or where conda-forge or NVIDIA's wheel puts them. */
static const char *find_cutlass(Context *cx)
{
    const char *chosen = environment_value(cx, "CUTLASS_PATH");
    const char *folders[] = {beside_nvcc(cx, "include"),
                             beside_nvcc(cx, "../../cutlass_library/source/include")};
    if (chosen)
        folders[0] = folders[1] = path_join(cx, chosen, "include");
    for (int i = 0; i < COUNT(folders); i++)
        if (path_exists(path_join(cx, folders[i], "cutlass/cutlass.h")))
            return path_resolve(cx, folders[i]);
    return NULL;
}

/* Asks the driver, so that nobody waits for nvcc only to hear that there is no GPU. */
static const char *gpu_obstacle(Context *cx, Architecture wanted)
{
    void *driver = system_library_open("libcuda.so.1", true, &(LibraryError){0});
    if (!driver)
        return "there is no GPU: NVIDIA's driver, libcuda.so.1, is missing; use `ingot compile`";
    int (*start)(unsigned), (*ask)(int *, int, int), major = 0, minor = 0;
    *(void **)&start = system_library_find(driver, "cuInit");
    *(void **)&ask = system_library_find(driver, "cuDeviceGetAttribute");
    if (!start || !ask || start(0) || ask(&major, ATTRIBUTE_MAJOR, 0) ||
        ask(&minor, ATTRIBUTE_MINOR, 0))
        return "there is no GPU: NVIDIA's driver finds none; see `nvidia-smi`";
    if (wanted == SM90 ? major == 9 : major >= 8)
        return NULL;
    return format(cx, "the GPU's architecture is sm_%d%d; %s", major, minor,
                  major >= 8 ? "use --target cuda-sm80" : "Ingot needs sm_80 or later");
}

const char *cuda_obstacle(Context *cx, const Target *target)
{
    if (!find_nvcc(cx))
        return "nvcc is missing; install CUDA 13, as scripts/setup-cuda does, and set NVCC to its "
               "nvcc";
    if (!find_cutlass(cx))
        return "CUTLASS is missing; install CUTLASS 4, as scripts/setup-cuda does, or set "
               "CUTLASS_PATH to the folder with its include/";
    return gpu_obstacle(cx, architecture_of(target->plan));
}

static const char *model_header(Context *cx, const Compiled *compiled)
{
    const Plan *plan = compiled->plan;
    const char *name = compiled->name;
    Text text = text_new(cx), bytes = text_new(cx), pointers = text_new(cx);
    for (int i = 0; i < plan->inputs.count + plan->outputs.count; i++) {
        int output = i - plan->inputs.count;
        const Slot *slot = output < 0 ? &plan->inputs.items[i] : &plan->outputs.items[output];
        text_print(&bytes, "%" PRId64 ", ", slot->storage->bytes);
        text_print(&pointers, "(%s *)blocks[%d], ", c_type(slot->storage->dtype), i);
    }
    text_print(&text, "#include \"%s.cu\"\n", name);
    text_print(&text, "#define BOARD_INPUTS %d\n", plan->inputs.count);
    text_print(&text, "#define BOARD_OUTPUTS %d\n", plan->outputs.count);
    text_print(&text, "#define BOARD_LAYERS %d\n", plan->layers.count);
    text_print(&text, "#define BOARD_BYTES %s%" PRId64 ", %" PRId64 ", %s_WEIGHT_BYTES\n",
               text_string(&bytes), plan->state_bytes, plan->arena_bytes, upper_case(cx, name));
    text_print(&text, "#define BOARD_LOAD(blocks, stream) %s_load(blocks[BOARD_WEIGHTS], stream)\n",
               name);
    text_print(
        &text, "#define BOARD_RESET(blocks, stream) %s\n",
        plan->state_bytes
            ? format(cx, "%s_reset(blocks[BOARD_STATE], blocks[BOARD_WEIGHTS], stream)", name)
            : "0");
    text_print(&text, "#define BOARD_READ_FLAG %s_read_flag\n", name);
    text_print(&text,
               "#define BOARD_RUN(blocks, stream) "
               "%s_run(blocks[BOARD_ARENA], blocks[BOARD_WEIGHTS], %s%sstream)\n",
               name, plan->state_bytes ? "blocks[BOARD_STATE], " : "", text_string(&pointers));
    return text_string(&text);
}

static const char *build(Context *cx, const Compiled *compiled)
{
    Recipe recipe = {0};
    for (int i = 0; i < compiled->output.files.count; i++)
        list_push(cx, &recipe.sources, compiled->output.files.items[i]);
    list_push(cx, &recipe.sources,
              output_text_file(cx, "board-model.h", model_header(cx, compiled)));
    list_push(cx, &recipe.sources,
              output_text_file(cx, "board-main.cu", runtime_file("cuda/board.h")));

    Strings *command = &recipe.command;
    list_push(cx, command, find_nvcc(cx));
    for (int i = 0; i < compiled->output.cflags.count; i++)
        list_push(cx, command, compiled->output.cflags.items[i]);
    list_push(cx, command, format(cx, "-I%s", find_cutlass(cx)));
    /* nvcc looks in lib64, which NVIDIA's wheels lack. */
    list_push(cx, command, format(cx, "-L%s", beside_nvcc(cx, "lib")));
    process_split_words(cx, command, environment_value(cx, "NVCCFLAGS"));
    process_split_words(cx, command, "board-main.cu -o " RECIPE_PRODUCT);
    return cache_build(cx, &recipe);
}

/* The slots as the generated API has them. */
static Slots device_slots(Context *cx, Slots slots)
{
    slots.items = duplicate(cx, slots.items, (size_t)slots.count * sizeof(Slot));
    for (int i = 0; i < slots.count; i++)
        slots.items[i].type.dtype = slots.items[i].storage->dtype;
    return slots;
}

static const void *converted(Context *cx, const void *data, int64_t runs, const Slot *from,
                             const Slot *to, bool is_input)
{
    DType have = from->type.dtype, want = to->type.dtype;
    if (have == want)
        return data;
    size_t count = (size_t)(runs * type_count(from->type));
    char *result = allocate(cx, count, dtype_size(want));
    for (size_t i = 0; i < count; i++) {
        Value given = value_load(have, (const char *)data + i * dtype_size(have));
        Value value = value_cast(given, have, want);
        if (is_input && want == DTYPE_FLOAT16 && isinf(value.real) && isfinite(given.real))
            fail_at(cx, &(Origin){.kind = "input", .name = from->name},
                    "the value %g overflows f16\n  help: use --precision tf32, which has the range",
                    given.real);
        value_store(want, result + i * dtype_size(want), value);
    }
    return result;
}

static const void **all_converted(Context *cx, const void *const *data, int64_t runs, Slots from,
                                  Slots to, bool are_inputs)
{
    const void **results = NEW_ARRAY(cx, const void *, from.count);
    for (int i = 0; i < from.count; i++)
        results[i] = converted(cx, data[i], runs, &from.items[i], &to.items[i], are_inputs);
    return results;
}

RunResult cuda_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Plan *plan = compiled->plan;
    Plan device = *plan;
    device.inputs = device_slots(cx, plan->inputs);
    device.outputs = device_slots(cx, plan->outputs);
    RunRequest narrow = *request;
    narrow.inputs =
        all_converted(cx, request->inputs, request->runs, plan->inputs, device.inputs, true);
    Process process = {.role = "the model's program",
                       .input = board_input_stream(cx, &device, &narrow)};
    list_push(cx, &process.words, build(cx, compiled));
    list_push(cx, &process.words, format(cx, "%" PRId64, request->runs));
    list_push(cx, &process.words, request->profile ? "1" : "0");

    Bytes stream = process_run(cx, &process);
    const BoardFailure *failure = board_take_last(cx, &stream, sizeof *failure);
    board_require_checks(cx, plan, request, *failure);
    const void *const *outputs = board_take_outputs(cx, &stream, &device, request->runs);
    RunResult result = {
        .outputs = all_converted(cx, outputs, request->runs, device.outputs, plan->outputs, false)};
    result.measured.time_us = *(const double *)board_take(cx, &stream, sizeof(double));
    if (request->profile)
        result.measured.layer_us =
            board_take(cx, &stream, (size_t)plan->layers.count * sizeof(double));
    return result;
}
