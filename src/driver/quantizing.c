#include "driver/quantizing.h"

#include "pass/pass.h"

const char *const quantizing_range_names[] = {
    [RANGES_MIN_MAX] = "min-max", [RANGES_ROBUST] = "robust", NULL};

void quantizing_refuse_methods(Context *cx, const QuantizeOptions *options)
{
    if (options->ranges != RANGES_MIN_MAX || options->without_bias_correction)
        fail(cx, STATUS_BAD_USAGE,
             "error: %s applies only to a model that is being quantised\n"
             "  help: add --quantize CALIBRATION.npy",
             options->ranges ? "--ranges" : "--no-bias-correction");
}

Quantizing *quantizing_begin(Context *cx, const Quantizing *settings, ImportRequest *request)
{
    const QuantizeOptions *options = &settings->options;
    if (settings->calibration.count) {
        calibration_fix_sizes(cx, settings->calibration, request);
        return duplicate(cx, settings, sizeof *settings);
    }
    if (options->kept.count)
        fail(cx, STATUS_BAD_USAGE,
             "error: --keep-float applies only to a model that is being quantised or compressed\n"
             "  help: add --quantize CALIBRATION.npy, or --compress");
    quantizing_refuse_methods(cx, options);
    return NULL;
}

Graph *quantizing_run(Quantizing *quantizing, const Graph *graph, bool integer_edges)
{
    quantize_require_float(graph);
    Samples samples =
        calibration_read(graph, quantizing->calibration, "--quantize", &quantizing->samples);
    quantizing->model = pass_quantize(graph, samples, &quantizing->options, integer_edges);
    Graph *result = quantizing->model.after;
    return integer_edges ? pass_integer_edges(result) : result;
}

static json_t *describe_operator(Context *cx, const Origin *origin)
{
    const char *kind = origin->operator_name ? origin->operator_name : origin->kind;
    return json_pack("{ss ss}", "name", printable(cx, origin->name), "op", printable(cx, kind));
}

json_t *quantizing_report(Context *cx, const Quantizing *quantizing)
{
    const Int8Model *model = &quantizing->model;
    json_t *floats = json_array();
    for (int i = 0; i < model->floats.count; i++) {
        json_t *entry = describe_operator(cx, model->floats.items[i].origin);
        json_object_set_new(entry, "reason", json_string(model->floats.items[i].reason));
        json_array_append_new(floats, entry);
    }
    json_t *report =
        json_pack("{sI ss sb so}", "samples", (json_int_t)quantizing->samples, "ranges",
                  quantizing_range_names[quantizing->options.ranges], "bias_correction",
                  !quantizing->options.without_bias_correction, "float", floats);
    if (!quantizing->noise)
        return report;
    json_t *layers = json_array();
    for (int i = 0; i < model->layers.count; i++) {
        json_t *entry = describe_operator(cx, quantizing->noise[i].origin);
        json_object_set_new(entry, "snr_db", json_real(quantizing->noise[i].overall));
        json_object_set_new(entry, "own_snr_db", json_real(quantizing->noise[i].own));
        json_array_append_new(layers, entry);
    }
    json_object_set_new(report, "layers", layers);
    return report;
}
