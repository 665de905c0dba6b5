#include "import/tflite/signature.h"

#include <string.h>

#include "import/dimensions.h"
#include "import/last.h"
#include "import/state_pairs.h"
#include "import/tflite/tflite.h"

/* Fields of the schema's SignatureDef and TensorMap. */
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { MAP_NAME, MAP_TENSOR };

/* Each is compiled in full, so a small file with many could take long. */
enum { MAX_ENTRIES = 64 };

static const char *name_of(const Model *model, int position)
{
    return flat_string(model->signatures[position], SIGNATURE_KEY);
}

static const Subgraph *subgraph_of(const Model *model, int position)
{
    int64_t index = flat_integer(model->signatures[position], SIGNATURE_SUBGRAPH, DTYPE_UINT32, 0);
    if (index >= model->subgraph_count)
        flat_refuse(&model->file, "its signature names a subgraph that it does not have");
    return &model->subgraphs[index];
}

static void give_aliases(FlatTable signature, int field, const Subgraph *subgraph)
{
    for (int i = 0; i < flat_table_count(signature, field); i++) {
        FlatTable entry = flat_table_at(signature, field, i);
        int64_t index = flat_integer(entry, MAP_TENSOR, DTYPE_UINT32, 0);
        if (index >= subgraph->tensor_count)
            flat_refuse(entry.file, "its signature names a tensor that it does not have");
        if (*flat_string(entry, MAP_NAME))
            subgraph->tensors[index].alias = flat_string(entry, MAP_NAME);
    }
}

static const Subgraph *open_signature(const Model *model, int position)
{
    const Subgraph *subgraph = subgraph_of(model, position);
    /* Inputs come last, so that an input that is also an output keeps its own name. */
    give_aliases(model->signatures[position], SIGNATURE_OUTPUTS, subgraph);
    give_aliases(model->signatures[position], SIGNATURE_INPUTS, subgraph);
    return subgraph;
}

static _Noreturn void refuse_name(const Model *model, const char *name)
{
    Context *cx = model->file.cx;
    Text known = text_new(cx);
    for (int i = 0; i < model->signature_count && i < MAX_ENTRIES; i++)
        text_print(&known, "%s'%s'", i ? ", " : "its signatures are ",
                   printable(cx, name_of(model, i)));
    fail(cx, STATUS_BAD_USAGE, "%s: error: --entry names no signature: '%s'\n  help: %s",
         printable(cx, cx->subject), printable(cx, name),
         known.size ? text_string(&known) : "the model has none, so leave it out");
}

const Subgraph *signature_choose(const Model *model, const char *name)
{
    for (int i = 0; i < model->signature_count; i++)
        if (name ? strcmp(name_of(model, i), name) == 0 : subgraph_of(model, i) == model->subgraphs)
            return open_signature(model, i);
    if (name)
        refuse_name(model, name);
    return model->subgraphs;
}

/* Dividing a request */

static bool has_input(const Subgraph *subgraph, const char *name)
{
    for (int i = 0; name && i < subgraph->inputs.count; i++) {
        const ModelTensor *input = &subgraph->tensors[model_index(subgraph->inputs, i)];
        if (strcmp(input->name, name) == 0 || (input->alias && strcmp(input->alias, name) == 0))
            return true;
    }
    return false;
}

/* Any subgraph may have sizes with no name, and sizes that data decides. */
static bool has_dimension(const Subgraph *subgraph, const char *pattern)
{
    for (int i = 0; dimension_matches(pattern, "batch") && i < subgraph->inputs.count; i++) {
        FlatVector shape = subgraph->tensors[model_index(subgraph->inputs, i)].signature;
        if (shape.count && flat_item(shape, 0).integer < 0)
            return true;
    }
    return dimension_matches(pattern, NULL) ||
           strncmp(pattern, DATA_PREFIX, strlen(DATA_PREFIX)) == 0;
}

static bool has_input_like(const Subgraph *subgraph, const char *pattern)
{
    for (int i = 0; i < subgraph->inputs.count; i++) {
        const ModelTensor *input = &subgraph->tensors[model_index(subgraph->inputs, i)];
        if (state_names_input(&(GivenState){.input = pattern}, input->name, input->alias))
            return true;
    }
    return false;
}

static bool has_output_like(const Subgraph *subgraph, const char *pattern)
{
    for (int i = 0; i < subgraph->outputs.count; i++) {
        const ModelTensor *output = &subgraph->tensors[model_index(subgraph->outputs, i)];
        if (last_names_output(&(GivenLast){.output = pattern}, output->name, output->alias))
            return true;
    }
    return false;
}

typedef struct {
    const Model *model;
    const Subgraph *subgraph;
    bool takes_rest; /* what no signature has a use for, so that its import refuses that */
} Recipient;

static bool is_meant_for(Recipient to, const char *name,
                         bool (*has)(const Subgraph *subgraph, const char *name))
{
    if (!to.takes_rest || has(to.subgraph, name))
        return has(to.subgraph, name);
    for (int i = 0; i < to.model->signature_count; i++)
        if (has(subgraph_of(to.model, i), name))
            return false;
    return !has(to.model->subgraphs, name);
}

static ImportRequest request_for(Recipient to, const ImportRequest *whole)
{
    Context *cx = to.model->file.cx;
    ImportRequest own = *whole;
    memset(&own.inputs, 0, sizeof own.inputs);
    memset(&own.dimensions, 0, sizeof own.dimensions);
    for (int i = 0; i < whole->inputs.count; i++) {
        const GivenInput *given = &whole->inputs.items[i];
        bool is_data = given->kind == GIVEN_EXAMPLE || given->kind == GIVEN_BATCH;
        if ((is_data && to.takes_rest) || is_meant_for(to, given->name, has_input))
            list_push(cx, &own.inputs, *given);
    }
    for (int i = 0; i < whole->dimensions.count; i++)
        if (is_meant_for(to, whole->dimensions.items[i].symbol, has_dimension))
            list_push(cx, &own.dimensions, whole->dimensions.items[i]);
    memset(&own.states, 0, sizeof own.states);
    for (int i = 0; i < whole->states.count; i++)
        if (is_meant_for(to, whole->states.items[i].input, has_input_like))
            list_push(cx, &own.states, whole->states.items[i]);
    memset(&own.lasts, 0, sizeof own.lasts);
    for (int i = 0; i < whole->lasts.count; i++)
        if (is_meant_for(to, whole->lasts.items[i].output, has_output_like))
            list_push(cx, &own.lasts, whole->lasts.items[i]);
    return own;
}

const ImportRequest *tflite_own_request(Context *cx, const ImportRequest *request)
{
    if (!request->inputs.count && !request->dimensions.count && !request->states.count &&
        !request->lasts.count)
        return request;
    const Model *model = model_read(cx, request->model);
    for (int i = 0; i < model->signature_count && i < MAX_ENTRIES; i++)
        open_signature(model, i);
    Recipient to = {model, signature_choose(model, request->entry), true};
    ImportRequest own = request_for(to, request);
    return duplicate(cx, &own, sizeof own);
}

EntryRequests tflite_entries(Context *cx, const ImportRequest *request)
{
    const Model *model = model_read(cx, request->model);
    EntryRequests entries = {.first = *request};
    if (model->signature_count > MAX_ENTRIES)
        fail_at(cx, NULL,
                "it has %d signatures; the limit is %d\n  help: choose one with --entry NAME",
                model->signature_count, MAX_ENTRIES);
    for (int i = 0; i < model->signature_count; i++)
        open_signature(model, i);
    if (model->signature_count == 1 && subgraph_of(model, 0) == model->subgraphs)
        return entries;
    entries.first = request_for((Recipient){model, model->subgraphs, true}, request);
    for (int i = 0; i < model->signature_count; i++) {
        const Subgraph *subgraph = subgraph_of(model, i);
        bool is_first = subgraph == model->subgraphs;
        EntryRequest entry = {request_for((Recipient){model, subgraph, is_first}, request),
                              is_first};
        entry.request.entry = name_of(model, i);
        list_push(cx, &entries.named, entry);
    }
    return entries;
}
