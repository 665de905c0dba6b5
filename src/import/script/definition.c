#include "import/definition.h"

#include <string.h>

#include "import/script/translator.h"

typedef struct {
    Import *import;
    const GivenOperator *definition;
    const DefinedCall *call;
    const Origin *origin;
    LIST(Node *) inputs;
    Ports results;
} Use;

const char *definition_remedy(Context *cx, const char *remedy, const char *type)
{
    return format(cx, "%s; or write it as a loop script and give --op %s=FILE.py (docs/script.md)",
                  remedy, printable(cx, type));
}

static Item input_item(Translator *t, Use *use, const Formal *formal, Node *node)
{
    t->at = formal->at;
    list_push(t->cx, &use->inputs, node);
    return tensor_of_input(t, formal->name, node, use->inputs.count - 1);
}

static Item attribute_item(Translator *t, Use *use, const Formal *formal,
                           const DefinedAttribute *attribute)
{
    if (attribute->text)
        return (Item){ITEM_TEXT, formal->at, .text = attribute->text};
    if (attribute->tensor)
        return input_item(t, use, formal, attribute->tensor);
    Type type = attribute->numbers.type;
    DType wide = dtype_is_float(type.dtype) ? DTYPE_FLOAT64 : DTYPE_INT64;
    count_work(t, formal->at, type_count(type));
    Item *items = NEW_ARRAY(t->cx, Item, type_count(type));
    for (int64_t i = 0; i < type_count(type); i++)
        items[i] = item_weak(t->cx, wide, tensor_value(&attribute->numbers, i), formal->at);
    if (type.rank == 0)
        return items[0];
    return (Item){ITEM_TUPLE, formal->at, .items = items, .count = (int)type_count(type)};
}

static void pass_attributes(Translator *t, Use *use, Item *items)
{
    const Function *entry = t->module->entry;
    for (int i = 0; i < use->call->attributes.count; i++) {
        const DefinedAttribute *attribute = &use->call->attributes.items[i];
        const char *name = printable(t->cx, attribute->name);
        int at = 0;
        while (at < entry->formals.count &&
               strcmp(entry->formals.items[at].name, attribute->name) != 0)
            at++;
        if (at < entry->formals.count)
            items[at] = attribute_item(t, use, &entry->formals.items[at], attribute);
        else if (!attribute->is_offered && !entry->ignores_other_keywords)
            refuse(t, entry->at,
                   "the operator has an attribute '%s', which this function does not take\n"
                   "  help: add a parameter `%s`, or `**others` to ignore what is left",
                   name, name);
    }
}

static void pass_inputs(Translator *t, Use *use, Item *items)
{
    const Function *entry = t->module->entry;
    const DefinedCall *call = use->call;
    int next = 0;
    for (int i = 0; i < entry->formals.count; i++) {
        const Formal *formal = &entry->formals.items[i];
        if (items[i].at)
            continue;
        Node *input = next < call->input_count ? call->inputs[next++] : NULL;
        if (!input && !formal->fallback)
            refuse(t, formal->at,
                   "the operator has no input or attribute for '%s'\n  help: give it a default",
                   printable(t->cx, formal->name));
        items[i] = input ? input_item(t, use, formal, input) : evaluate_global(t, formal->fallback);
        if (input)
            signature_require(t, formal, input->type);
    }
    for (; next < call->input_count; next++)
        if (call->inputs[next])
            refuse(t, entry->at, "the operator has %d inputs, which is more than this takes",
                   call->input_count);
}

static void translate_use(Translator *t, void *data)
{
    Use *use = data;
    const Function *entry = t->module->entry;
    t->operator_name = use->origin->operator_name;
    t->layer_name = use->origin->name;
    Item *items = NEW_ARRAY(t->cx, Item, entry->formals.count);
    pass_attributes(t, use, items);
    pass_inputs(t, use, items);
    use->results = translator_build(t, items, use->inputs.items, use->inputs.count);
    if (use->results.count < use->call->output_count)
        refuse(t, entry->at, "the operator has %d outputs, but this returns %d",
               use->call->output_count, use->results.count);
}

static void apply(Context *cx, void *data)
{
    Use *use = data;
    Module *module = module_open(cx, use->definition->path, use->definition->script);
    translator_run(use->import, module, translate_use, use);
}

Ports definition_apply(Import *import, const GivenOperator *definition, const DefinedCall *call)
{
    const Graph *g = import_graph(import);
    Context *cx = g->cx;
    Use use = {import, definition, call, .origin = g->origin};
    Status status = context_try(cx, apply, &use);
    if (status == STATUS_OK)
        return use.results;
    Text types = text_new(cx);
    for (int i = 0; i < call->input_count; i++)
        text_print(&types, "%s%s", i ? ", " : ", on ",
                   call->inputs[i] ? type_text(cx, call->inputs[i]->type) : "None");
    fail(cx, status, "%s\n  note: this is for %s of %s%s", cx->message, origin_text(cx, use.origin),
         printable(cx, cx->subject), text_string(&types));
}
