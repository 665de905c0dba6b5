#include "import/script/script.h"

#include <string.h>

#include "import/script/translator.h"

typedef struct {
    const ImportRequest *given;
    ImportRequest request; /* the same, without each --dim that gives a parameter its value */
    int next_unnamed;      /* among the given inputs */
    LIST(DeclaredInput) inputs;
} Signature;

/* What the user said of the input that tells most of its type, or NULL. This pairs inputs with data
 * as import_inputs will. */
static const GivenInput *given_for(Signature *signature, const DeclaredInput *input)
{
    const GivenInput *shape = NULL, *data = NULL, *all = signature->given->inputs.items;
    int count = signature->given->inputs.count;
    for (int i = 0; i < count; i++)
        if (all[i].name && (strcmp(all[i].name, input->name) == 0 ||
                            (input->alias && strcmp(all[i].name, input->alias) == 0)))
            *(all[i].kind == GIVEN_SHAPE || all[i].kind == GIVEN_TYPE ? &shape : &data) = &all[i];
    for (; !data && signature->next_unnamed < count; signature->next_unnamed++)
        if (!all[signature->next_unnamed].name)
            data = &all[signature->next_unnamed];
    return shape && (shape->kind == GIVEN_TYPE || !data) ? shape : data;
}

static bool is_named(const Signature *signature, const char *name)
{
    for (int i = 0; i < signature->given->inputs.count; i++) {
        const char *given = signature->given->inputs.items[i].name;
        if (given && strcmp(given, name) == 0)
            return true;
    }
    return false;
}

static void declare_input(Translator *t, Signature *signature, const Formal *formal)
{
    DeclaredInput input = {.name = formal->name};
    bool is_typed = signature_read(t, formal->annotation, &input);
    const GivenInput *given = given_for(signature, &input);
    const char *name = printable(t->cx, formal->name);
    if (!is_typed && !given)
        refuse(t, formal->at,
               "the parameter '%s' has no shape and type\n"
               "  help: give them with --shape %s=2x3:float32, or --shape %s=:int32 for a number",
               name, name, name);
    if (!is_typed) {
        input.dtype = given->tensor.type.dtype;
        input.rank = -1;
    }
    list_push(t->cx, &signature->inputs, input);
}

/* A parameter that is no input: one with a --dim, or with a default that nothing overrides. */
static Item fixed_value(Translator *t, Signature *signature, const Formal *formal)
{
    ImportRequest *request = &signature->request;
    for (int i = 0; i < request->dimensions.count; i++) {
        GivenDimension given = request->dimensions.items[i];
        if (strcmp(given.symbol, formal->name) != 0)
            continue;
        if (given.range.low != given.range.high)
            refuse(t, formal->at, "a parameter cannot vary\n  help: give it one value with --dim");
        request->dimensions.items[i] = request->dimensions.items[--request->dimensions.count];
        return item_integer(t->cx, given.range.high, formal->at);
    }
    if (formal->fallback && !is_named(signature, formal->name))
        return evaluate_global(t, formal->fallback);
    return (Item){.kind = ITEM_NONE};
}

static void import_entry(Translator *t, void *data)
{
    Signature *signature = data;
    const Function *entry = t->module->entry;
    Item *items = NEW_ARRAY(t->cx, Item, entry->formals.count);
    for (int i = 0; i < entry->formals.count; i++) {
        items[i] = fixed_value(t, signature, &entry->formals.items[i]);
        if (!items[i].at)
            declare_input(t, signature, &entry->formals.items[i]);
    }
    t->at = NULL; /* these failures are about the command line */
    Node **inputs = import_inputs(t->import, signature->inputs.items, signature->inputs.count);
    for (int i = 0, position = 0; i < entry->formals.count; i++) {
        t->at = entry->formals.items[i].at;
        if (!items[i].at) {
            import_require_fixed(import_graph(t->import), inputs[position]->type);
            items[i] = tensor_of_input(t, entry->formals.items[i].name, inputs[position], position);
            position++;
        }
    }
    Graph *g = import_graph(t->import);
    g->origin = duplicate(
        t->cx, &(Origin){.kind = "function", .name = entry->name, .operator_name = "script"},
        sizeof(Origin));
    g->outputs = translator_build(t, items, inputs, signature->inputs.count);
}

Graph *script_import(Context *cx, const ImportRequest *request)
{
    Signature *signature = NEW(cx, Signature);
    *signature = (Signature){.given = request, .request = *request};
    signature->request.dimensions.items = duplicate(
        cx, request->dimensions.items, (size_t)request->dimensions.count * sizeof(GivenDimension));
    Import *import = import_begin(cx, &signature->request);
    translator_run(import, module_open(cx, cx->subject, request->model), import_entry, signature);
    return import_graph(import);
}
