#include "driver/compressing.h"

#include <math.h>

#include "pass/named.h"

const char *const compression_form_names[] = {
    [FORM_F16] = "f16", [FORM_BF16] = "bf16", [FORM_INT8] = "int8", [FORM_INT4] = "int4", NULL};
const char *const activations_names[] = {"float32", "int8", NULL};

Compression *compression_begin(Context *cx, const Compression *settings,
                               const Quantizing *quantizing, ImportRequest *request)
{
    if (settings->calibration.count && !settings->is_wanted)
        fail(cx, STATUS_BAD_USAGE,
             "error: --calibrate applies only to a model that is being compressed\n"
             "  help: add --compress int4 or --compress int8; --quantize takes samples of its own");
    if (!settings->is_wanted)
        return NULL;
    if (quantizing->calibration.count)
        fail(cx, STATUS_BAD_USAGE,
             "error: --quantize makes int8 weights of its own, so it cannot go with --compress");
    quantizing_refuse_methods(cx, &quantizing->options);
    calibration_fix_sizes(cx, settings->calibration, request);
    Compression *compression = duplicate(cx, settings, sizeof *settings);
    compression->kept = quantizing->options.kept;
    return compression;
}

static void require_named(const Graph *graph, const char *name)
{
    for (int id = 0; id < graph->nodes.count; id++)
        if (node_is_named(graph->nodes.items[id], name))
            return;
    refuse_kept_name(graph->cx, name);
}

Graph *compression_run(Compression *compression, const Graph *graph, ShrinkOptions options)
{
    options.form = compression->form;
    options.width = compression->block_width;
    options.kept = compression->kept;
    compression->rounds_inputs = options.rounds_inputs;
    for (int i = 0; i < options.kept.count && !compression->has_begun; i++)
        require_named(graph, options.kept.items[i]);
    AllowanceStage stage = graph->cx->allowance.stage;
    if (compression->calibration.count && !compression->has_begun) {
        /* Calibration runs the model, so its memory goes by the data. */
        graph->cx->allowance.stage = ALLOW_ANYTHING;
        options.samples =
            calibration_read(graph, compression->calibration, "--calibrate", &compression->samples);
    }
    compression->has_begun = true;
    Graph *result = pass_shrink(graph, &options, &compression->weights, &compression->outcome);
    graph->cx->allowance.stage = stage;
    return result;
}

/* JSON has no infinity, so a change from nothing, or to no number, is null. */
static json_t *relative_error(Change change)
{
    double error = change.error == 0 ? 0 : sqrt(change.error / change.energy);
    return isfinite(error) ? json_real(error) : json_null();
}

static json_t *describe_weight(Context *cx, const Weight *weight)
{
    const Origin *origin = weight->origin;
    const char *kind = origin->operator_name ? origin->operator_name : origin->kind;
    json_t *entry =
        json_pack("{ss ss sI}", "name", printable(cx, origin->name), "op", printable(cx, kind),
                  "bytes_before", (json_int_t)weight_bytes_before(weight));
    if (weight->reason) {
        json_object_set_new(entry, "reason", json_string(weight->reason));
        return entry;
    }
    json_object_set_new(entry, "bytes_after", json_integer(weight_bytes_after(weight)));
    json_object_set_new(entry, "form", json_string(compression_form_names[weight->form]));
    if (weight->format.bits != HALF_BITS)
        json_object_set_new(entry, "block", json_integer(weight->format.block));
    json_object_set_new(entry, "error", relative_error(weight->of_weights));
    if (weight->of_results.energy > 0)
        json_object_set_new(entry, "result_error", relative_error(weight->of_results));
    return entry;
}

static json_t *describe_output(Context *cx, const OutputLoss *output)
{
    json_t *entry = json_pack("{ss so}", "name", printable(cx, output->name), "error",
                              output->changes_shape ? json_null() : relative_error(output->change));
    if (output->rows)
        json_object_set_new(entry, "same_largest",
                            json_real((double)output->same_largest / (double)output->rows));
    return entry;
}

static json_t *describe_calibration(Context *cx, const Compression *compression)
{
    const Outcome *outcome = &compression->outcome;
    json_t *outputs = json_array();
    for (int i = 0; i < outcome->outputs.count; i++)
        json_array_append_new(outputs, describe_output(cx, &outcome->outputs.items[i]));
    return json_pack("{sI sI sb so}", "samples", (json_int_t)compression->samples, "measured_runs",
                     (json_int_t)outcome->runs, "set_aside", outcome->were_set_aside, "outputs",
                     outputs);
}

json_t *compression_report(Context *cx, const Compression *compression)
{
    json_t *tensors = json_array(), *kept = json_array();
    json_int_t before = 0, after = 0;
    Change all = {0};
    for (int i = 0; i < compression->weights.count; i++) {
        const Weight *weight = compression->weights.items[i];
        json_array_append_new(weight->reason ? kept : tensors, describe_weight(cx, weight));
        before += weight->reason ? 0 : weight_bytes_before(weight);
        after += weight->reason ? 0 : weight_bytes_after(weight);
        all.error += weight->of_weights.error;
        all.energy += weight->of_weights.energy;
    }
    return json_pack(
        "{ss ss sI sI so so so so*}", "form", compression_form_names[compression->form],
        "activations", activations_names[compression->rounds_inputs], "bytes_before", before,
        "bytes_after", after, "error", relative_error(all), "tensors", tensors, "kept", kept,
        "calibration", compression->samples ? describe_calibration(cx, compression) : NULL);
}
