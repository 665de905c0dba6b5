/* From a module's entry function to nodes of the graph. */
#include "import/script/translator.h"

typedef struct {
    Translator *t;
    void (*body)(Translator *t, void *data);
    void *data;
} Job;

static void run_job(Context *cx, void *data)
{
    (void)cx;
    const Job *job = data;
    job->body(job->t, job->data);
}

void translator_run(Import *import, Module *module, void (*body)(Translator *t, void *data),
                    void *data)
{
    Context *cx = module->source->cx;
    Translator *t = NEW(cx, Translator);
    *t = (Translator){.cx = cx,
                      .import = import,
                      .module = module,
                      .script = NEW(cx, Script),
                      .layer_name = module->entry->name,
                      .frame = NEW(cx, Frame),
                      .level = NEW(cx, Level),
                      .repeat = -1,
                      .at = module->entry->at};
    t->script->name = module->entry->name;
    source_locate_failures(module->source, &t->at, run_job, &(Job){t, body, data});
}

/* A result must have memory of its own. */
static ScriptTensor *own_tensor(Translator *t, Item item)
{
    if (item.kind == ITEM_NUMBER) {
        Expr *value = item_typed(t, item);
        item =
            tensor_item(tensor_new(t, SCRIPT_WORKING, type_scalar(value->dtype), item.at), item.at);
        item.tensor->buffer.name = "output";
        emit_assignment(t, tensor_place(t, item, (Item){.kind = ITEM_TUPLE}, item.at), value);
    }
    if (item.kind != ITEM_TENSOR || item.count)
        refuse(t, item.at, "the function must return tensors, not %s",
               item.kind == ITEM_TENSOR ? "parts of them" : item_kind_text(item));
    const TensorNotes *notes = tensor_notes(item.tensor);
    if (notes->is_local)
        refuse(t, notes->at,
               "a result cannot be created inside a layer or a condition\n"
               "  help: move this line before it");
    bool is_own = item.tensor->role == SCRIPT_WORKING;
    for (int i = 0; i < t->script->results.count; i++)
        is_own &= t->script->results.items[i] != item.tensor;
    if (is_own)
        return item.tensor;
    ScriptTensor *copy = tensor_new(t, SCRIPT_WORKING, item.tensor->buffer.type, item.at);
    copy->buffer.name = item.tensor->buffer.name;
    emit_statement(t, *tensor_copy(t, item.tensor, copy).first);
    return copy;
}

/* TVM lets a function write to its inputs. Ours belong to the caller, so it gets a copy. */
static void copy_written_inputs(Translator *t)
{
    Script *script = t->script;
    ScriptStep *layer = NEW(t->cx, ScriptStep);
    layer->name = t->layer_name;
    for (int id = 0; id < script->tensors.count; id++) {
        ScriptTensor *tensor = script->tensors.items[id];
        if (tensor->role != SCRIPT_INPUT || !tensor_notes(tensor)->is_written)
            continue;
        ScriptTensor *original = tensor_new(t, SCRIPT_INPUT, tensor->buffer.type, t->at);
        original->buffer.name = tensor->buffer.name;
        original->input = tensor->input;
        tensor->role = SCRIPT_WORKING;
        block_append(t->cx, &layer->block, *tensor_copy(t, original, tensor).first);
    }
    if (!layer->block.first)
        return;
    layer->block = check_layer(t, &layer->block);
    list_push(t->cx, &script->steps, NULL);
    for (int i = script->steps.count - 1; i > 0; i--)
        script->steps.items[i] = script->steps.items[i - 1];
    script->steps.items[0] = layer;
    for (int id = 0; id < script->tensors.count; id++)
        tensor_notes(script->tensors.items[id])->declared_step++;
}

/* A variable's type may only show after its first uses, which must then be translated again. */
static Item expand_entry(Translator *t, const Item *items)
{
    const Function *entry = t->module->entry;
    int earlier_steps = t->script->steps.count;
    Item result;
    do {
        t->widened = false;
        t->level = NEW(t->cx, Level);
        t->script->steps.count = earlier_steps;
        result = call_expand(t, entry, items, entry->at);
    } while (t->widened);
    return result;
}

Ports translator_build(Translator *t, const Item *items, Node *const *inputs, int input_count)
{
    const Function *entry = t->module->entry;
    Script *script = t->script;
    Item result = expand_entry(t, items);
    if (!result.at || (result.kind == ITEM_TUPLE && !result.count))
        refuse(t, entry->at,
               "'%s' returns nothing\n  help: make a tensor with output_tensor(), and return it",
               printable(t->cx, entry->name));
    for (int i = 0; i < (result.kind == ITEM_TUPLE ? result.count : 1); i++) {
        ScriptTensor *tensor = own_tensor(t, result.kind == ITEM_TUPLE ? result.items[i] : result);
        list_push(t->cx, &script->results, tensor);
    }
    finish_layer(t);
    copy_written_inputs(t);
    for (int i = 0; i < script->steps.count; i++)
        script_list_operands(t->cx, script->steps.items[i]);
    check_script(t);

    Node **nodes = build_script(import_graph(t->import), script, inputs, input_count);
    Ports ports = {0};
    for (int i = 0; i < script->results.count; i++) {
        Port port = tensor_notes(script->results.items[i])->port;
        port.name = port.name ? port.name : script->results.items[i]->buffer.name;
        port.node = nodes[i];
        list_push(t->cx, &ports, port);
    }
    return ports;
}
