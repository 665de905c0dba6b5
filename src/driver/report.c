#include "driver/report.h"

#include <string.h>

#include "base/integer.h"
#include "driver/package.h"
#include "driver/report_device.h"
#include "driver/report_sizes.h"
#include "driver/template.h"
#include "driver/training.h"
#include "plan/module/carried.h"
#include "target/seal.h"

static void set_text(Context *cx, json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_string(printable(cx, text)));
}

static void set_integer(json_t *object, const char *key, int64_t integer)
{
    json_object_set_new(object, key, json_integer(integer));
}

static json_t *add_array(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static json_t *add_object(json_t *array)
{
    json_array_append_new(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

static void set_strings(Context *cx, json_t *object, const char *key, Strings strings)
{
    json_t *array = add_array(object, key);
    for (int i = 0; i < strings.count; i++)
        json_array_append_new(array, json_string(printable(cx, strings.items[i])));
}

void report_set_type(Context *cx, json_t *object, Type type)
{
    set_text(cx, object, "dtype", dtype_name(type.dtype));
    json_t *shape = add_array(object, "shape");
    for (int axis = 0; axis < type.rank; axis++)
        json_array_append_new(shape, json_integer(size_bound(type.dims[axis])));
    report_set_axes(cx, object, type);
}

/* Programs compare these names, so they stay as they are wherever JSON can hold them. */
static void set_classes(Context *cx, json_t *object, const Classes *classes)
{
    json_t *array = add_array(object, "classes");
    for (int i = 0; i < classes->count; i++) {
        if (!classes->names) {
            json_array_append_new(array, json_integer(classes->numbers[i]));
            continue;
        }
        json_t *name = json_string(classes->names[i]);
        json_array_append_new(array, name ? name : json_string(printable(cx, classes->names[i])));
    }
}

static void add_slots(Context *cx, json_t *array, const Slot *slots, int count)
{
    for (int i = 0; i < count; i++) {
        const Slot *slot = &slots[i];
        json_t *object = add_object(array);
        set_text(cx, object, "name", slot->name);
        if (slot->alias)
            set_text(cx, object, "alias", slot->alias);
        report_set_type(cx, object, type_with_dtype(slot->type, slot->storage->dtype));
        if (slot->classes)
            set_classes(cx, object, slot->classes);
        if (slot->quantization.scale != 0) {
            json_object_set_new(object, "scale", json_real(slot->quantization.scale));
            set_integer(object, "zero_point", slot->quantization.zero_point);
        }
    }
}

/* Loops within loops can count past any integer. */
static void set_count(json_t *object, const char *key, double count)
{
    set_integer(object, key, value_of_real(DTYPE_INT64, count).integer);
}

static Strings distinct(Context *cx, Strings strings)
{
    Strings kept = {0};
    Table seen = {0};
    for (int i = 0; i < strings.count; i++) {
        if (!table_get_named(&seen, strings.items[i]))
            list_push(cx, &kept, strings.items[i]);
        table_put_named(cx, &seen, strings.items[i], &seen);
    }
    return kept;
}

static const char *weight_dtype_name(const Layer *layer, const Argument *weights)
{
    if (layer->weight_dtype)
        return layer->weight_dtype;
    /* The accelerator takes its int8 weights as plain bytes. */
    const Node *product = layer->product;
    bool is_signed =
        product && product->input_count > 1 && product->in[1]->type.dtype == DTYPE_INT8;
    return dtype_name(is_signed && weights->dtype == DTYPE_UINT8 ? DTYPE_INT8 : weights->dtype);
}

/* A kernel may have small tables beside its weights, so the largest argument tells their type. */
static void set_weight_form(Context *cx, json_t *object, const Layer *layer)
{
    const Argument *largest = NULL;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (argument->use == USE_WEIGHTS && argument->bytes > (largest ? largest->bytes : 0))
            largest = argument;
    }
    if (largest)
        set_text(cx, object, "weight_dtype", weight_dtype_name(layer, largest));
    if (layer->weight_block)
        set_integer(object, "weight_block", layer->weight_block);
}

static void describe_layer(Context *cx, json_t *object, const Layer *layer, double calls)
{
    set_text(cx, object, "name", layer->name);
    set_strings(cx, object, "ops", layer->operators);
    set_strings(cx, object, "nodes", distinct(cx, layer->nodes));
    set_strings(cx, object, "tensors", distinct(cx, layer->tensors));
    set_text(cx, object, "kernel", layer->kernel);
    json_object_set_new(object, "tuned", json_boolean(layer->call));
    set_text(cx, object, "device", layer->device ? layer->device : "cpu");
    report_set_type(cx, object, layer->type);
    set_count(object, "calls", calls);
    set_count(object, "macs", calls * (double)layer->macs);
    set_integer(object, "weight_bytes", layer_bytes(layer, USE_WEIGHTS));
    set_weight_form(cx, object, layer);
    set_integer(object, "bias_bytes", layer_bytes(layer, USE_BIAS));
    set_integer(object, "scale_bytes", layer_bytes(layer, USE_SCALE));
    set_integer(object, "activation_bytes", layer_bytes(layer, USE_ACTIVATION));
    set_integer(object, "scratch_bytes", layer_bytes(layer, USE_SCRATCH));
    set_integer(object, "live_bytes", layer->live_bytes);
    if (layer->chain)
        set_integer(object, "chain", layer->chain->first);
}

static double run_macs(const Plan *plan, const double *calls)
{
    double macs = 0;
    for (int i = 0; i < plan->layers.count; i++)
        macs += calls[i] * (double)plan->layers.items[i]->macs;
    return macs;
}

static void set_totals(json_t *report, const Plan *plan, const double *calls)
{
    double macs = run_macs(plan, calls);
    set_count(report, "macs", macs);
    set_integer(report, "arena_bytes", plan->arena_bytes);
    set_integer(report, "state_bytes", plan->state_bytes);
    if (state_facts(plan).generator)
        set_integer(report, "generator_offset", state_facts(plan).generator->offset);
    set_integer(report, "weight_bytes", plan->constant_bytes);
    if (!plan->patches)
        return;
    double recomputed = (double)larger(plan->recomputed_macs, 0);
    set_integer(report, "patches", plan->patches);
    json_object_set_new(report, "recomputed_share", json_real(macs > 0 ? recomputed / macs : 0));
}

static void set_passed_weights(Context *cx, json_t *report, const Compiled *compiled)
{
    const PassedFacts *facts = &compiled->output.passed_weights;
    json_t *fields = json_object();
    json_object_set_new(report, "runtime_weights", fields);
    for (int i = 0; i < compiled->output.files.count; i++) {
        const char *name = compiled->output.files.items[i].name, *extension = strrchr(name, '.');
        if (extension && strcmp(extension, ".weights") == 0)
            set_text(cx, fields, "file", name);
    }
    set_integer(fields, "bytes", facts->bytes);
    set_integer(fields, "alignment", compiled->plan->alignment);
    set_text(cx, fields, "fingerprint", checksum_text(cx, facts->fingerprint));
}

static void describe_entry(Context *cx, json_t *object, const Entry *entry)
{
    const Plan *plan = entry->plan;
    const double *calls = plan_count_calls(cx, plan);
    set_text(cx, object, "name", entry->name);
    set_text(cx, object, "function", format(cx, "%s_run", entry->symbol));
    report_set_sizes(cx, object, plan);
    add_slots(cx, add_array(object, "inputs"), plan->inputs.items, plan->inputs.count);
    add_slots(cx, add_array(object, "outputs"), plan->outputs.items, plan->outputs.count);
    set_count(object, "macs", run_macs(plan, calls));
}

static void set_entries(Context *cx, json_t *report, const Compiled *compiled)
{
    const Module *module = compiled->module;
    json_t *entries = module && !module->step ? add_array(report, "entries") : NULL;
    for (int i = 0; module && i < module->entries.count; i++)
        describe_entry(cx, add_object(entries), &module->entries.items[i]);
    json_t *missing = compiled->left_out.count ? add_array(report, "entries_left_out") : NULL;
    for (int i = 0; i < compiled->left_out.count; i++) {
        json_t *object = add_object(missing);
        set_text(cx, object, "name", compiled->left_out.items[i].name);
        json_object_set_new(object, "reason", json_string(compiled->left_out.items[i].reason));
    }
}

static void set_measurements(json_t *report, const Measurements *measured)
{
    if (measured->time_us > 0)
        json_object_set_new(report, "time_us", json_real(measured->time_us));
    if (measured->instructions)
        set_integer(report, "instructions", measured->instructions);
    if (measured->cycles)
        set_integer(report, "cycles", measured->cycles);
    if (measured->runs_in_sequence)
        set_integer(report, "runs", measured->runs_in_sequence);
    if (measured->fields)
        json_object_update(report, measured->fields);
    if (!measured->samples)
        return;
    set_integer(report, "samples", measured->samples);
    set_integer(report, "correct", measured->correct);
    json_object_set_new(report, "accuracy",
                        json_real((double)measured->correct / (double)measured->samples));
}

static void set_layer_measurements(json_t *layer, const Measurements *measured, int index)
{
    if (measured->layer_us)
        json_object_set_new(layer, "time_us", json_real(measured->layer_us[index]));
    if (measured->layer_instructions)
        set_integer(layer, "instructions", measured->layer_instructions[index]);
    if (measured->layer_cycles)
        set_integer(layer, "cycles", measured->layer_cycles[index]);
    if (measured->layer_fields)
        json_object_update(layer, json_array_get(measured->layer_fields, (size_t)index));
}

static void set_layers(Context *cx, json_t *report, const Compiled *compiled,
                       const Measurements *measured)
{
    const Plan *plan = training_whole_plan(compiled);
    const double *calls = plan_count_calls(cx, plan);
    const double *run_calls = plan_count_calls(cx, compiled->plan);
    json_t *layers = add_array(report, "layers");
    for (int i = 0; i < plan->layers.count; i++) {
        json_t *layer = add_object(layers);
        describe_layer(cx, layer, plan->layers.items[i], calls[i]);
        if (calls[i] > run_calls[i])
            json_object_set_new(layer, "trains", json_true());
        if (measured)
            set_layer_measurements(layer, measured, i);
    }
}

static const char *next_step(Context *cx, const Compiled *compiled)
{
    if (compiled->package)
        return package_next_step(compiled);
    Text cflags = text_new(cx);
    for (int i = 0; i < compiled->output.cflags.count; i++)
        text_print(&cflags, " %s", compiled->output.cflags.items[i]);
    const TemplateField fields[] = {
        {"name", compiled->name}, {"cflags", text_string(&cflags)}, {0}};
    return template_fill(cx, compiled->target->next_step, fields);
}

static Strings checksums(Context *cx, const Output *output)
{
    Strings texts = {0};
    for (int i = 0; i < output->files.count; i++)
        list_push(cx, &texts, checksum_text(cx, checksum_of_file(cx, &output->files.items[i])));
    return texts;
}

const char *report_text(Context *cx, const Compiled *compiled, const Measurements *measured)
{
    const Plan *plan = compiled->plan;
    Strings files = {0};
    for (int i = 0; i < compiled->output.files.count; i++)
        list_push(cx, &files, compiled->output.files.items[i].name);

    json_t *report = json_own(cx, json_object());
    set_integer(report, "format", REPORT_FORMAT);
    set_text(cx, report, "name", compiled->name);
    set_text(cx, report, "target", compiled->target->name);
    if (compiled->package)
        set_text(cx, report, "package", compiled->package);
    set_strings(cx, report, "files", files);
    if (!measured)
        set_strings(cx, report, "checksums", checksums(cx, &compiled->output));
    set_strings(cx, report, "cflags", compiled->output.cflags);
    set_strings(cx, report, "ldflags", compiled->output.ldflags);
    if (!measured)
        set_text(cx, report, "next_step", next_step(cx, compiled));
    report_set_sizes(cx, report, plan);
    add_slots(cx, add_array(report, "inputs"), plan->inputs.items, plan->inputs.count);
    add_slots(cx, add_array(report, "outputs"), plan->outputs.items, compile_output_count(plan));
    set_totals(report, plan, plan_count_calls(cx, plan));
    if (compiled->output.passed_weights.bytes)
        set_passed_weights(cx, report, compiled);
    set_entries(cx, report, compiled);
    if (training_step(compiled->module))
        json_object_set_new(report, "training", training_report(cx, compiled->module));
    if (compiled->quantizing)
        json_object_set_new(report, "quantization", quantizing_report(cx, compiled->quantizing));
    if (compiled->compression)
        json_object_set_new(report, "compression", compression_report(cx, compiled->compression));
    if (measured)
        set_measurements(report, measured);
    set_layers(cx, report, compiled, measured);
    if (measured)
        report_set_actual(cx, report, plan, measured);
    report_device(report, compiled);
    return json_text(cx, report);
}
