#include "api/handle.h"

#include <stdlib.h>
#include <string.h>

#include "api/destination.h"
#include "api/options.h"
#include "driver/device.h"
#include "driver/targets.h"
#include "host/file.h"

_Static_assert((int)INGOT_FAILED == STATUS_FAILED && (int)INGOT_BAD_USAGE == STATUS_BAD_USAGE &&
                   (int)INGOT_BAD_INPUT == STATUS_BAD_INPUT &&
                   (int)INGOT_OVER_BUDGET == STATUS_OVER_BUDGET,
               "statuses pass through unchanged");

const char *ingot_version(void)
{
    return INGOT_VERSION_TEXT;
}

Ingot *ingot_new(void)
{
    Ingot *ingot = calloc(1, sizeof *ingot);
    if (!ingot)
        return NULL;
    /* What holds until an option says otherwise, where no value of that option would give it. */
    ingot->options = (Options){
        .compile = {.winograd = true, .reuse_memory = true},
        .budget = {.ram = -1, .flash = -1},
    };
    if (options_set_defaults(ingot) == INGOT_OK)
        return ingot;
    ingot_free(ingot);
    return NULL;
}

/* A list that is full moves on its next push, so the original's memory is never written. */
#define BORROW(list) ((list).capacity = (list).count)

void handle_borrow_lists(Options *options)
{
    BORROW(options->fixed);
    BORROW(options->dimensions);
    BORROW(options->states);
    BORROW(options->lasts);
    BORROW(options->definitions);
    BORROW(options->quantizing.calibration);
    BORROW(options->quantizing.options.kept);
    BORROW(options->compression.calibration);
}

Ingot *ingot_branch(const Ingot *original)
{
    Ingot *ingot = calloc(1, sizeof *ingot);
    if (!ingot)
        return NULL;
    ingot->model = (Model){.path = original->model.path, .bytes = original->model.bytes};
    ingot->inputs = original->inputs;
    ingot->inputs.cx = (Context){.files_read = original->inputs.cx.files_read};
    BORROW(ingot->inputs.given);
    BORROW(ingot->inputs.earlier);
    Options *options = &ingot->options;
    *options = original->options;
    options->cx = (Context){.files_read = original->options.cx.files_read};
    options->kept.keeper = NULL;
    handle_borrow_lists(options);
    return ingot;
}

void ingot_free(Ingot *ingot)
{
    if (!ingot)
        return;
    context_release(&ingot->results.cx);
    context_release(&ingot->inputs.cx);
    context_release(&ingot->options.cx);
    context_release(&ingot->model.cx);
    context_release(&ingot->keeper);
    free(ingot->error);
    free(ingot);
}

const char *ingot_error(const Ingot *ingot)
{
    if (ingot->error)
        return ingot->error;
    return ingot->failed ? "error: out of memory" : "";
}

typedef struct {
    Ingot *ingot;
    Body *body;
    void *data;
} Call;

static void enter(Context *cx, void *data)
{
    const Call *call = data;
    call->body(cx, call->ingot, call->data);
}

IngotStatus handle_call(Ingot *ingot, Context *cx, Body *body, void *data)
{
    Status status = context_try(cx, enter, &(Call){ingot, body, data});
    free(ingot->error);
    ingot->failed = status != STATUS_OK;
    ingot->error = ingot->failed ? strdup(cx->message) : NULL;
    return (IngotStatus)status;
}

static void note_reads(Context *cx, const Context *reader)
{
    for (const FileRead *record = reader->files_read; record; record = record->earlier)
        file_note_read(cx, record);
}

/* What the options and inputs read counts as read by the action. */
static void act(Context *cx, Ingot *ingot, void *data)
{
    const Call *call = data;
    note_reads(cx, &ingot->options.cx);
    note_reads(cx, &ingot->inputs.cx);
    call->body(cx, ingot, call->data);
    const char *report = ingot->results.report;
    ingot->results.report = NULL; /* so that a refusal leaves nothing to write */
    file_require_unchanged(cx, NULL);
    ingot->results.report = report;
}

IngotStatus handle_act(Ingot *ingot, Body *body, void *data)
{
    context_release(&ingot->results.cx);
    ingot->results = (Results){0};
    ingot->results.cx.listener = ingot->progress.function ? &ingot->progress.listener : NULL;
    return handle_call(ingot, &ingot->results.cx, act, &(Call){ingot, body, data});
}

static void copy_model(Context *cx, Ingot *ingot, void *data)
{
    (void)ingot;
    Model *model = data;
    if (!model->path)
        fail(cx, STATUS_BAD_USAGE, "error: the model needs a file name");
    model->path = format(cx, "%s", model->path);
    if (model->bytes.data)
        model->bytes.data = duplicate(cx, model->bytes.data, model->bytes.size);
}

static IngotStatus set_model(Ingot *ingot, Model model)
{
    IngotStatus status = handle_call(ingot, &model.cx, copy_model, &model);
    context_release(status ? &model.cx : &ingot->model.cx);
    if (!status)
        ingot->model = model;
    return status;
}

IngotStatus ingot_set_model_file(Ingot *ingot, const char *path)
{
    return set_model(ingot, (Model){.path = path});
}

IngotStatus ingot_set_model_bytes(Ingot *ingot, const void *bytes, size_t size,
                                  const char *file_name)
{
    Bytes contents = bytes ? (Bytes){bytes, size} : (Bytes){(const uint8_t *)"", 0};
    return set_model(ingot, (Model){.path = file_name, .bytes = contents});
}

Tensor handle_tensor(Context *cx, const IngotTensor *tensor)
{
    DType dtype;
    if (!tensor || !tensor->dtype || (tensor->rank && !tensor->shape))
        fail(cx, STATUS_BAD_USAGE, "error: a tensor needs an element type and a shape");
    if (!dtype_from_name(tensor->dtype, &dtype))
        fail(cx, STATUS_BAD_USAGE, "error: there is no element type '%s'",
             printable(cx, tensor->dtype));
    Type type = type_checked(cx, NULL, dtype, tensor->rank, tensor->shape);
    if (!tensor->data && type_count(type))
        fail(cx, STATUS_BAD_USAGE, "error: a tensor of type %s has no data", type_text(cx, type));
    return tensor_view(type, tensor->data);
}

CompileRequest handle_request(Context *cx, const Ingot *ingot, const Model *model,
                              GivenInputs inputs, GivenKind kind)
{
    if (!model->path)
        fail(cx, STATUS_BAD_USAGE, "error: there is no model\n  help: call ingot_set_model_file");
    const Options *options = &ingot->options;
    CompileRequest request = {
        .path = format(cx, "%s", model->path),
        .import.entry = options->entry ? format(cx, "%s", options->entry) : NULL,
        .import.seed = (uint64_t)options->seed,
        .import.integer_edges = options->compile.integer_edges,
        .target = targets_in_precision(options->target, options->compile.precision,
                                       options->names_target),
        .options = options->compile,
        .budget = options->budget,
    };
    device_choose(cx, &request, &options->device, options->force);
    /* Results refer to the model's bytes, and outlive a change of model. */
    if (model->bytes.data)
        request.import.model =
            (Bytes){duplicate(cx, model->bytes.data, model->bytes.size), model->bytes.size};
    else
        model_file_open(cx, &options->kept, request.path, &request.import);
    if (options->params) {
        request.import.params_path = format(cx, "%s", options->params);
        request.import.params = model_file_read(cx, &options->kept, options->params);
    }
    for (int i = 0; i < options->definitions.count; i++) {
        GivenOperator definition = options->definitions.items[i];
        definition.script = model_file_read(cx, &options->kept, definition.path);
        list_push(cx, &request.import.definitions, definition);
    }
    for (int i = 0; i < options->dimensions.count; i++)
        list_push(cx, &request.import.dimensions, options->dimensions.items[i]);
    for (int i = 0; i < options->states.count; i++)
        list_push(cx, &request.import.states, options->states.items[i]);
    for (int i = 0; i < options->lasts.count; i++)
        list_push(cx, &request.import.lasts, options->lasts.items[i]);
    for (int i = 0; i < options->fixed.count; i++)
        list_push(cx, &request.import.inputs, options->fixed.items[i]);
    for (int i = 0; i < inputs.count; i++) {
        GivenInput given = inputs.items[i];
        given.kind = kind;
        list_push(cx, &request.import.inputs, given);
    }
    TrainOptions *training = &request.options.training;
    if (training->checkpoint_path && !training->checkpoint.data)
        training->checkpoint = model_file_read(cx, &options->kept, training->checkpoint_path);
    request.options.compression =
        compression_begin(cx, &options->compression, &options->quantizing, &request.import);
    if (!request.options.compression)
        request.options.quantizing = quantizing_begin(cx, &options->quantizing, &request.import);
    destination_check_extras(cx, ingot);
    return request;
}
