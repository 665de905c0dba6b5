/* Compares results with answers that came from elsewhere. */
#include <inttypes.h>
#include <math.h>

#include "api/run.h"
#include "driver/format.h"
#include "host/file.h"
#include "host/tensor_file.h"

typedef struct {
    double absolute, relative;
} Tolerance;

static const Tolerance float_tolerance = {1e-5, 1e-4};

/* Infinite for a NaN or an infinity that only one side has. */
static double distance(const Tensor *got, const Tensor *want, int64_t at)
{
    DType dtype = want->type.dtype;
    Value a = tensor_value(got, at), b = tensor_value(want, at);
    if (!dtype_is_float(dtype)) {
        /* Doubles cannot tell neighbouring 64-bit integers apart. */
        uint64_t up = (uint64_t)a.integer - (uint64_t)b.integer;
        bool above = dtype_is_signed(dtype) ? a.integer > b.integer
                                            : (uint64_t)a.integer > (uint64_t)b.integer;
        return (double)(above ? up : -up);
    }
    if (a.real == b.real || (isnan(a.real) && isnan(b.real)))
        return 0;
    return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

/* How `got` differs from `want`, or NULL. */
static const char *difference(Context *cx, const Tensor *got, Tensor want, Tolerance tolerance)
{
    if (got->type.dtype == DTYPE_BFLOAT16 && want.type.dtype == DTYPE_UINT16)
        want.type.dtype = DTYPE_BFLOAT16;
    if (!type_equal(got->type, want.type))
        return format(cx, "is %s, but should be %s", type_text(cx, got->type),
                      type_text(cx, want.type));
    double relative = dtype_is_float(want.type.dtype) ? tolerance.relative : 0, worst = 0;
    int64_t count = type_count(want.type), wrong = 0, worst_at = 0;
    for (int64_t i = 0; i < count; i++) {
        double apart = distance(got, &want, i);
        double allowed = tolerance.absolute + relative * fabs(tensor_real(&want, i));
        if (apart == 0 || (isfinite(apart) && apart <= allowed))
            continue;
        wrong++;
        worst_at = apart > worst ? i : worst_at;
        worst = fmax(worst, apart);
    }
    if (!wrong)
        return NULL;
    return format(cx,
                  "differs in %" PRId64 " of %" PRId64 " values; the worst, element %" PRId64
                  ", is %.9g but should be %.9g",
                  wrong, count, worst_at, tensor_real(got, worst_at), tensor_real(&want, worst_at));
}

static void require_close(Context *cx, const Results *results, int index, Tensor want,
                          Tolerance tolerance)
{
    const char *fault = difference(cx, &results->tensors[index], want, tolerance);
    if (fault)
        fail(cx, STATUS_FAILED, "%s: output '%s': error: output_%d %s", printable(cx, cx->subject),
             printable(cx, results->compiled.plan->outputs.items[index].name), index, fault);
}

typedef struct {
    int index;
    const IngotTensor *expected;
    Tolerance tolerance;
} Comparison;

static void compare(Context *cx, Ingot *ingot, void *data)
{
    const Comparison *comparison = data;
    if (!ingot_output(ingot, comparison->index))
        fail(cx, STATUS_BAD_USAGE, "error: there is no output %d", comparison->index);
    require_close(cx, &ingot->results, comparison->index, handle_tensor(cx, comparison->expected),
                  comparison->tolerance);
}

IngotStatus ingot_compare(Ingot *ingot, int index, const IngotTensor *expected, double absolute,
                          double relative)
{
    Comparison comparison = {index, expected, {absolute, relative}};
    return handle_call(ingot, &ingot->results.cx, compare, &comparison);
}

/* The first file STEM.EXTENSION in the folder, or NULL. The extensions end with NULL. */
static const char *find_file(Context *cx, const char *folder, const char *stem,
                             const char *const *extensions)
{
    for (; *extensions; extensions++) {
        const char *path = path_join(cx, folder, format(cx, "%s.%s", stem, *extensions));
        if (path_exists(path))
            return path;
    }
    return NULL;
}

static GivenInputs read_numbered(Context *cx, const char *folder, const char *stem)
{
    GivenInputs tensors = {0};
    for (;;) {
        const char *numbered = format(cx, "%s_%d", stem, tensors.count);
        const char *path = find_file(cx, folder, numbered, (const char *[]){"npy", "pb", NULL});
        if (!path)
            return tensors;
        list_push(cx, &tensors, (GivenInput){.source = path, .tensor = tensor_file_read(cx, path)});
    }
}

static const json_t *read_stated_tolerance(Context *cx, const char *path, int outputs)
{
    Bytes file = file_read(cx, path);
    size_t mark = contents_start_with(file, "\xef\xbb\xbf") ? 3 : 0; /* Windows editors add one */
    json_error_t error;
    json_t *root = json_loadb((const char *)file.data + mark, file.size - mark, 0, &error);
    const json_t *stated = root ? json_object_get(report_own(cx, root), "atol") : NULL;
    bool listed = json_is_array(stated), valid = !listed || (int)json_array_size(stated) == outputs;
    for (int i = 0; valid && i < outputs; i++) {
        const json_t *value = listed ? json_array_get(stated, (size_t)i) : stated;
        valid = json_is_number(value) && json_number_value(value) >= 0;
    }
    if (!valid)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: %s\n  help: write {\"atol\": 0.05}, or a list with one for each output",
             printable(cx, path), root ? "it states no tolerance" : printable(cx, error.text));
    return stated;
}

static Tolerance tolerance_for(const Ingot *ingot, const json_t *stated, int index, DType dtype)
{
    Tolerance tolerance = dtype_is_float(dtype) ? float_tolerance : (Tolerance){0};
    if (stated)
        tolerance.absolute = json_number_value(
            json_is_array(stated) ? json_array_get(stated, (size_t)index) : stated);
    if (dtype_is_float(dtype) && ingot->results.compiled.target->machine == MACHINE_CUDA) {
        /* f16 and tf32 have 11 significant bits, and bf16 has 8. */
        double least = ingot->options.compile.precision == PRECISION_BF16 ? 8e-2 : 1e-2;
        tolerance = (Tolerance){fmax(tolerance.absolute, least), least};
    }
    return tolerance;
}

static void verify(Context *cx, Ingot *ingot, void *data)
{
    const char *folder = *(const char **)data;
    if (!folder || !folder[0])
        fail(cx, STATUS_BAD_USAGE, "error: the case folder has no name");
    cx->subject = format(cx, "%s", folder);
    static const char *const formats[] = {"onnx", "tflite", "relay", "py", NULL};
    Model model = {.path = find_file(cx, folder, "model", formats)};
    GivenInputs answers = read_numbered(cx, folder, "output");
    if (!model.path || !answers.count)
        fail_at(
            cx, NULL,
            "%s\n  help: a case is a folder with model.onnx, .tflite, .relay or .py, input_0.npy, "
            "... and output_0.npy, ...",
            model.path ? "the case has no answers" : "there is no case here");
    const char *path = path_join(cx, folder, "tolerance.json");
    const json_t *stated =
        path_exists(path) ? read_stated_tolerance(cx, path, answers.count) : NULL;

    run_model(cx, ingot, &model, read_numbered(cx, folder, "input"));
    const Results *results = &ingot->results;
    if (answers.count != results->outputs.count)
        fail_at(cx, NULL, "the model has %d outputs, but the case has answers for %d",
                results->outputs.count, answers.count);
    for (int i = 0; i < answers.count; i++)
        require_close(cx, results, i, answers.items[i].tensor,
                      tolerance_for(ingot, stated, i, results->tensors[i].type.dtype));
}

IngotStatus ingot_verify(Ingot *ingot, const char *case_folder)
{
    return handle_act(ingot, verify, &case_folder);
}
