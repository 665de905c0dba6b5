#include "pass/shrink/trial.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "base/progress.h"
#include "base/side_arena.h"
#include "op/gather.h"
#include "op/product.h"
#include "pass/interpret/interpret.h"
#include "pass/shrink/layers.h"

/* Rounding suits the samples that guided it better than others. So some are set aside to measure
 * with, if there are enough: one of every so many. */
enum { SET_ASIDE_EVERY = 8, MOST_SET_ASIDE = 32 };
/* The exact outputs are held while measuring, and a language model's are large. */
enum { ENOUGH_OUTPUT_BYTES = 256 << 20 };

typedef enum { OBSERVING, COMPARING_LAYERS, ROUNDED } Phase;

struct Trial {
    const Graph *graph;
    Samples samples;
    Weight **weights; /* by their readers' ids */
    Interpreter *interpreter;
    Tensor *inputs;
    bool streams; /* each sample goes on from the state that the one before left */

    Phase phase;
    Moments *const *moments;
    bool rounds_inputs;
};

/* The interpreter's products */

static bool takes(void *owner, const Node *node)
{
    const Trial *trial = owner;
    if (trial->weights[node->id])
        return true;
    if (node->op != &op_matmul || node->type.dtype != DTYPE_FLOAT32 || constant_of(node->in[1]))
        return false;
    size_t batch_bytes = (size_t)(node->type.rank - 2) * sizeof(Size);
    return memcmp(node->in[0]->type.dims, node->in[1]->type.dims, batch_bytes) == 0;
}

static void run_rounded(Context *scratch, const Trial *trial, const Weight *weight,
                        const Task *task, void *result)
{
    Tensor rows = rounded_rows(scratch, weight);
    if (task->node->op == &op_gather) {
        layer_gather(task->node, task->in, &rows, result);
        return;
    }
    Matrix inputs = layer_inputs(scratch, task->node, &task->in[0]);
    if (trial->rounds_inputs && task->node->op == &op_matmul && suits_rounding(weight->format))
        inputs = inputs_rounded(scratch, inputs, weight->format.block);
    layer_multiply(scratch, inputs, &rows, result);
}

static void add_changes(Change *change, const Tensor *exact, const Tensor *rounded)
{
    int64_t count = type_count(exact->type);
    for (int64_t at = 0; at < count;) {
        TensorRow a = tensor_row(exact, at), b = tensor_row(rounded, at);
        for (int64_t i = 0; i < a.length; i++, at++) {
            double before = value_real(row_value(a, i), a.stored);
            double after = value_real(row_value(b, i), b.stored);
            if (isfinite(before))
                change_add(change, before, after);
        }
    }
}

static void compare_layer(Context *scratch, const Trial *trial, Weight *weight, const Task *task)
{
    Type type = task->node->type;
    void *result = allocate(scratch, 1, (size_t)type_bytes(type));
    run_rounded(scratch, trial, weight, task, result);
    Tensor exact = tensor_view(type, task->result), rounded = tensor_view(type, result);
    add_changes(&weight->of_results, &exact, &rounded);
}

static void run_layer(Context *scratch, void *owner, const Node *source, const Task *task)
{
    const Trial *trial = owner;
    Weight *weight = trial->weights[source->id];
    if (!weight) {
        layer_multiply_batches(scratch, task->in, task->result);
    } else if (trial->phase == ROUNDED) {
        run_rounded(scratch, trial, weight, task, task->result);
    } else if (source->op == &op_gather) {
        layer_gather(task->node, task->in, &weight->rows, task->result);
    } else {
        Matrix inputs = layer_inputs(scratch, task->node, &task->in[0]);
        layer_multiply(scratch, inputs, &weight->rows, task->result);
        if (trial->phase == OBSERVING && trial->moments[source->id])
            moments_add(scratch, trial->moments[source->id], inputs);
    }
    if (weight && trial->phase == COMPARING_LAYERS)
        compare_layer(scratch, trial, weight, task);
}

/* Runs */

/* A state that grows is a cache of one text, so each sample starts its own. */
static bool is_stream(const Graph *graph)
{
    for (int i = 0; i < graph->states.count; i++)
        if (graph->states.items[i].next->varies)
            return false;
    return graph->states.count > 0;
}

Trial *trial_new(const Graph *graph, const Readings *readings, Samples samples)
{
    Context *cx = graph->cx;
    Trial *trial = NEW(cx, Trial);
    *trial =
        (Trial){graph, samples, weights_by_reader(graph, readings),
                .inputs = NEW_ARRAY(cx, Tensor, graph->inputs.count), .streams = is_stream(graph)};
    trial->interpreter = interpreter_for_outputs(graph, (Delegate){takes, run_layer, trial});
    return trial;
}

static void continue_stream(Context *cx, void *data)
{
    (void)cx;
    const Trial *trial = data;
    interpreter_start(trial->interpreter, trial->inputs, true);
    interpreter_finish(trial->interpreter);
}

/* A stream whose state is full starts again. */
static void run_sample(Trial *trial, int64_t run, bool is_first)
{
    samples_select(trial->samples, trial->graph, run, trial->inputs);
    if (trial->streams && !is_first &&
        context_try(trial->graph->cx, continue_stream, trial) == STATUS_OK)
        return;
    interpreter_start(trial->interpreter, trial->inputs, false);
    interpreter_finish(trial->interpreter);
}

static int64_t runs_set_aside(const Trial *trial)
{
    return smaller(trial->samples.runs / SET_ASIDE_EVERY, MOST_SET_ASIDE);
}

void trial_observe(Trial *trial, Moments *const *moments)
{
    trial->phase = OBSERVING;
    trial->moments = moments;
    int64_t runs = trial->samples.runs - runs_set_aside(trial);
    for (int64_t run = 0; run < runs; run++) {
        run_sample(trial, run, run == 0);
        progress_report(trial->graph->cx, "calibrating", run + 1, runs, NULL);
    }
}

/* Measuring */

static int64_t largest_in(TensorRow row)
{
    int64_t best = 0;
    double most = -INFINITY;
    for (int64_t i = 0; i < row.length; i++) {
        double value = value_real(row_value(row, i), row.stored);
        if (value > most) {
            most = value;
            best = i;
        }
    }
    return best;
}

static void compare_output(OutputLoss *output, const Tensor *exact, const Tensor *rounded)
{
    if (!type_equal(exact->type, rounded->type)) {
        output->changes_shape = true;
        return;
    }
    add_changes(&output->change, exact, rounded);
    int64_t width = exact->type.rank ? type_dim(exact->type, -1) : 0;
    for (int64_t at = 0; width > 1 && at < type_count(exact->type); at += width, output->rows++)
        output->same_largest +=
            largest_in(tensor_row(exact, at)) == largest_in(tensor_row(rounded, at));
}

static Tensor output_of(const Trial *trial, int position)
{
    return interpreter_value(trial->interpreter, trial->graph->outputs.items[position].node);
}

/* The outputs of the float graph, by run and then by position. It may lower `runs`. */
static const Tensor *run_exactly(Trial *trial, Arena *arena, int64_t first, int64_t *runs)
{
    Context *cx = trial->graph->cx;
    int count = trial->graph->outputs.count;
    Tensor *outputs = NEW_ARRAY(cx, Tensor, count * *runs);
    size_t held = 0;
    trial->phase = COMPARING_LAYERS;
    for (int64_t run = 0; run < *runs; run++) {
        run_sample(trial, first + run, run == 0);
        for (int i = 0; i < count; i++) {
            Tensor output = output_of(trial, i);
            size_t bytes = (size_t)type_bytes(output.type);
            outputs[run * count + i] = tensor_view(
                output.type, memcpy(side_allocate(cx, arena, bytes), output.data, bytes));
            held += bytes;
        }
        if (held >= ENOUGH_OUTPUT_BYTES)
            *runs = run + 1;
        progress_report(cx, "measuring the loss", run + 1, 2 * *runs, NULL);
    }
    return outputs;
}

Outcome trial_measure(Trial *trial, bool rounds_inputs)
{
    const Graph *graph = trial->graph;
    int64_t aside = runs_set_aside(trial);
    int64_t runs = aside ? aside : trial->samples.runs;
    int64_t first = trial->samples.runs - runs;
    trial->rounds_inputs = rounds_inputs;
    Arena *arena = side_arena_new(graph->cx);
    const Tensor *exact = run_exactly(trial, arena, first, &runs);
    Outcome outcome = {runs, .were_set_aside = aside > 0};
    for (int i = 0; i < graph->outputs.count; i++)
        list_push(graph->cx, &outcome.outputs, (OutputLoss){.name = graph->outputs.items[i].name});
    trial->phase = ROUNDED;
    for (int64_t run = 0; run < runs; run++) {
        run_sample(trial, first + run, run == 0);
        for (int i = 0; i < graph->outputs.count; i++) {
            Tensor rounded = output_of(trial, i);
            compare_output(&outcome.outputs.items[i], exact++, &rounded);
        }
        progress_report(graph->cx, "measuring the loss", runs + run + 1, 2 * runs, NULL);
    }
    arena_release(arena);
    return outcome;
}
