#include "driver/calibration.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "graph/actual.h"

static bool names_an_input_twice(SampleFiles files)
{
    const GivenInput *given = files.items;
    for (int i = 1; i < files.count; i++)
        if (given[0].name && given[i].name && strcmp(given[0].name, given[i].name) == 0)
            return true;
    return false;
}

void calibration_fix_sizes(Context *cx, SampleFiles files, ImportRequest *request)
{
    for (int i = 0; i < request->inputs.count; i++)
        if (request->inputs.items[i].kind != GIVEN_CONSTANT)
            return;
    if (request->dimensions.count || names_an_input_twice(files))
        return;
    for (int i = 0; i < files.count; i++) {
        GivenInput given = files.items[i];
        given.kind = GIVEN_BATCH;
        list_push(cx, &request->inputs, given);
    }
}

void calibration_require_finite(Context *cx, const Tensor *samples, const char *source)
{
    Type type = samples->type;
    for (int64_t i = 0, count = dtype_is_float(type.dtype) ? type_count(type) : 0; i < count; i++) {
        double value = tensor_real(samples, i);
        if (!isfinite(value))
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: sample %" PRId64 " holds %s\n"
                 "  help: remove that sample, or mend what prepared it",
                 printable(cx, source), i / type_span(type, 1, type.rank),
                 isnan(value) ? "a NaN" : "an infinity");
    }
}

static bool goes_by(const Port *input, const char *name)
{
    return strcmp(input->name, name) == 0 || (input->alias && strcmp(input->alias, name) == 0);
}

static bool inputs_vary(const Graph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++)
        if (type_varies(graph->inputs.items[i].node->type))
            return true;
    return false;
}

static void place_file(const Graph *graph, const GivenInput *given, const GivenInput **matched,
                       int rounds, const char *option)
{
    Context *cx = graph->cx;
    const char *name = given->name;
    int inputs = graph->inputs.count;
    for (int at = 0; at < rounds * inputs; at++)
        if (!matched[at] && (!name || goes_by(&graph->inputs.items[at % inputs], name))) {
            matched[at] = given;
            return;
        }
    fail(cx, STATUS_BAD_USAGE,
         "%s: error: there is no input left for %s %s%s%s\n"
         "  help: give %s for each input; `ingot inspect` lists them",
         printable(cx, cx->subject), option, name ? printable(cx, name) : "", name ? "=" : "",
         printable(cx, given->source), rounds > 1 ? "equally many files" : "one file");
}

/* A file for each input, round after round. There are several rounds only if sizes vary, since
 * samples of differing shapes need files of their own. Named files go first, so that the others
 * fill the places that remain. */
static const GivenInput **match_inputs(const Graph *graph, SampleFiles files, int rounds,
                                       const char *option)
{
    int count = rounds * graph->inputs.count;
    const GivenInput **matched = NEW_ARRAY(graph->cx, const GivenInput *, count);
    for (int named = 1; named >= 0; named--)
        for (int i = 0; i < files.count; i++)
            if ((files.items[i].name != NULL) == named)
                place_file(graph, &files.items[i], matched, rounds, option);
    return matched;
}

/* How many of the file's samples one run takes: the model's batch, or 1 if it has no such axis. */
static int64_t batch_size(Context *cx, const Port *input, const GivenInput *given,
                          const char *option)
{
    const char *name = printable(cx, input->name);
    Type wanted = input->node->type;
    if (!given)
        fail(cx, STATUS_BAD_USAGE,
             "%s: input '%s': error: it has no calibration data\n"
             "  help: add %s %s=FILE.npy, with samples of %s",
             printable(cx, cx->subject), name, option, name, type_text(cx, wanted));
    Type data = given->tensor.type;
    if (!data.rank || !(type_varies(wanted) ? data.dims[0] : type_count(data)))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: %s holds no samples\n  help: stack them along the first axis",
             printable(cx, given->source), type_text(cx, data));
    Type one = type_for_samples(cx, wanted, data);
    if (type_same_shape(type_without_axis(data, 0), one))
        return 1;
    if (data.rank != one.rank || !one.dims[0] ||
        !type_same_shape(type_without_axis(data, 0), type_without_axis(one, 0)))
        fail_at(cx, input->node->origin,
                "%s is %s, but the model takes %s\n"
                "  help: stack samples of that shape along the first axis",
                printable(cx, given->source), type_text(cx, data), type_text(cx, wanted));
    return one.dims[0];
}

/* The first samples come again to fill the last batch. */
static const void *input_for_runs(Context *cx, const Port *input, const GivenInput *given,
                                  Type type, int64_t runs)
{
    Tensor data =
        tensor_for_input(cx, input->node->origin, &given->tensor, type.dtype, given->source);
    calibration_require_finite(cx, &data, given->source);
    int64_t held = type_bytes(data.type), needed = runs * type_bytes(type);
    const void *bytes = tensor_bytes(cx, &data);
    if (held == needed)
        return bytes;
    char *filled = allocate(cx, 1, (size_t)needed);
    for (int64_t at = 0; at < needed; at += held)
        memcpy(filled + at, bytes, (size_t)smaller(held, needed - at));
    return filled;
}

static bool is_all_zero(const Tensor *data)
{
    for (int64_t i = 0, count = type_count(data->type); i < count; i++)
        if (tensor_real(data, i) != 0)
            return false;
    return true;
}

/* `given` has a file for each input. */
static Batch read_batch(const Graph *graph, const GivenInput **given, const char *option)
{
    Context *cx = graph->cx;
    const void **inputs = NEW_ARRAY(cx, const void *, graph->inputs.count);
    Type *types = NEW_ARRAY(cx, Type, graph->inputs.count);
    int64_t runs = 0;
    for (int i = 0; i < graph->inputs.count; i++) {
        const Port *input = &graph->inputs.items[i];
        int64_t batch = batch_size(cx, input, given[i], option);
        int64_t samples = given[i]->tensor.type.dims[0], first = given[0]->tensor.type.dims[0];
        if (i && (samples != first || divide_up(samples, batch) != runs))
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: its %" PRId64 " samples do not pair with the %" PRId64 " of %s\n"
                 "  help: give every input as many samples, along the first axis",
                 printable(cx, given[i]->source), samples, first, printable(cx, given[0]->source));
        runs = divide_up(samples, batch);
        types[i] = type_for_samples(cx, input->node->type, given[i]->tensor.type);
        inputs[i] = input_for_runs(cx, input, given[i], types[i], runs);
    }
    return (Batch){runs, types, inputs};
}

Samples calibration_read(const Graph *graph, SampleFiles files, const char *option, int64_t *count)
{
    Context *cx = graph->cx;
    int inputs = graph->inputs.count;
    int rounds = inputs_vary(graph) ? (int)divide_up(files.count, inputs) : 1;
    const GivenInput **given = match_inputs(graph, files, rounds, option);
    Samples samples = {0};
    *count = 0;
    for (int round = 0; round < rounds; round++, given += inputs) {
        samples_add(cx, &samples, read_batch(graph, given, option));
        *count += given[0]->tensor.type.dims[0];
    }
    bool all_zero = true;
    for (int i = 0; i < files.count; i++)
        all_zero = all_zero && is_all_zero(&files.items[i].tensor);
    if (all_zero)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: it holds only zeros, which show no range\n"
             "  help: calibrate with real samples, prepared as they are for the model",
             printable(cx, files.items[0].source));
    return samples;
}
