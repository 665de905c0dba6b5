#include "import/script/script.h"

#include <string.h>

#include "base/integer.h"
#include "import/dimensions.h"
#include "import/script/translator.h"
#include "import/state.h"
#include "loop/range.h"

typedef struct {
    const ImportRequest *given;
    ImportRequest request; /* the same, with the dimensions that are for axes */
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

static void declare_input(Translator *t, Signature *signature, const Formal *formal, bool is_size)
{
    DeclaredInput input = {.name = formal->name};
    bool is_typed = signature_read(t, formal->annotation, &input);
    const GivenInput *given = given_for(signature, &input);
    const char *name = printable(t->cx, formal->name);
    if (!is_typed && !given && !is_size)
        refuse(t, formal->at,
               "the parameter '%s' has no shape and type\n"
               "  help: give them with --shape %s=2x3:float32, or --shape %s=:int32 for a number",
               name, name, name);
    if (!is_typed) {
        input.dtype = given ? given->tensor.type.dtype : DTYPE_INT32;
        input.rank = is_size ? 0 : -1;
    }
    list_push(t->cx, &signature->inputs, input);
}

/* The --dim that gives a parameter its value, or NULL. A pattern leaves inputs alone, and `*` by
 * itself, which is meant for axes, all parameters. */
static const GivenDimension *dimension_for(const Signature *signature, const Formal *formal)
{
    bool is_input = is_named(signature, formal->name) ||
                    (formal->annotation && formal->annotation->kind != SYNTAX_NAME);
    for (int i = signature->given->dimensions.count - 1; i >= 0; i--) {
        const GivenDimension *given = &signature->given->dimensions.items[i];
        if (strcmp(given->symbol, formal->name) == 0 ||
            (!is_input && !dimension_matches(given->symbol, NULL) &&
             dimension_matches(given->symbol, formal->name)))
            return given;
    }
    return NULL;
}

typedef struct {
    int input, axis;
} Axis;

/* The first axis whose name matches. */
static bool find_axis(const Signature *signature, const char *pattern, Axis *found)
{
    for (int i = 0; i < signature->inputs.count; i++)
        for (int axis = 0; axis < signature->inputs.items[i].rank; axis++) {
            const char *name = signature->inputs.items[i].symbols[axis];
            *found = (Axis){i, axis};
            if (name && dimension_matches(pattern, name))
                return true;
        }
    return false;
}

static bool names_an_axis(Translator *t, const char *name)
{
    const Function *entry = t->module->entry;
    for (int i = 0; i < entry->formals.count; i++) {
        DeclaredInput input = {0};
        signature_read(t, entry->formals.items[i].annotation, &input);
        for (int axis = 0; axis < input.rank; axis++)
            if (input.symbols[axis] && strcmp(input.symbols[axis], name) == 0)
                return true;
    }
    return false;
}

typedef enum {
    PARAMETER_INPUT,
    PARAMETER_VALUE,   /* from --dim, or a default that nothing overrides */
    PARAMETER_AXIS,    /* a size that varies, and that an axis of the same name gives */
    PARAMETER_LEARNED, /* any other size that varies; it is an input */
} ParameterKind;

static ParameterKind declare_parameter(Translator *t, Signature *signature, const Formal *formal,
                                       Item *value)
{
    const GivenDimension *given = dimension_for(signature, formal);
    if (given && given->range.low != given->range.high) {
        if (names_an_axis(t, formal->name))
            return PARAMETER_AXIS;
        declare_input(t, signature, formal, true);
        return PARAMETER_LEARNED;
    }
    if (!given && (!formal->fallback || is_named(signature, formal->name))) {
        declare_input(t, signature, formal, false);
        return PARAMETER_INPUT;
    }
    *value = given ? item_integer(t->cx, given->range.high, formal->at)
                   : evaluate_global(t, formal->fallback);
    return PARAMETER_VALUE;
}

/* The script's loops may rely on its own bounds, so an option can only narrow them. */
static GivenDimension narrowed_bounds(Translator *t, const Signature *signature, GivenDimension own)
{
    const GivenDimension *given = dimension_given(signature->given, own.symbol);
    if (!given)
        return own;
    Range both = {larger(own.range.low, given->range.low),
                  smaller(own.range.high, given->range.high)};
    bool is_pattern = strcmp(given->symbol, own.symbol) != 0;
    if (both.low > both.high || (!is_pattern && !range_within(given->range, own.range)))
        fail_at(t->cx, NULL,
                "--dim makes '%s' %s, but the script is written for %s\n"
                "  help: print the script again with those bounds, or change its Size(...)",
                printable(t->cx, own.symbol), range_text(t->cx, given->range),
                range_text(t->cx, own.range));
    return (GivenDimension){own.symbol, both};
}

/* Leaves out each --dim that is only for parameters, and adds the script's own bounds. */
static void choose_dimensions(Translator *t, Signature *signature)
{
    const Function *entry = t->module->entry;
    ImportRequest *request = &signature->request;
    for (int i = 0; i < signature->given->dimensions.count; i++) {
        GivenDimension given = signature->given->dimensions.items[i];
        bool is_for_axes = true;
        for (int j = 0; j < entry->formals.count; j++)
            is_for_axes &= !dimension_for(signature, &entry->formals.items[j]) ||
                           !dimension_matches(given.symbol, entry->formals.items[j].name);
        if (is_for_axes || dimension_matches(given.symbol, NULL) ||
            find_axis(signature, given.symbol, &(Axis){0}))
            list_push(t->cx, &request->dimensions, given);
    }
    for (int i = 0; i < t->bounds.count; i++) {
        GivenDimension own = t->bounds.items[i];
        for (int j = 0; j < i; j++)
            if (strcmp(own.symbol, t->bounds.items[j].symbol) == 0 &&
                memcmp(&own.range, &t->bounds.items[j].range, sizeof own.range) != 0)
                fail_at(t->cx, NULL, "the script gives the size '%s' two different bounds",
                        printable(t->cx, own.symbol));
        list_push(t->cx, &request->dimensions, narrowed_bounds(t, signature, own));
    }
}

static Item learned_parameter(Translator *t, const Signature *signature, const Formal *formal,
                              Item number)
{
    Range range = dimension_for(signature, formal)->range;
    const char *cause = format(t->cx, "the size '%s' is outside %s; --dim '%s=LOW..HIGH' sets that",
                               formal->name, range_text(t->cx, range), formal->name);
    return size_learned(t, number, formal->name, range, cause);
}

static void import_entry(Translator *t, void *data)
{
    Signature *signature = data;
    const Function *entry = t->module->entry;
    const Formal *formals = entry->formals.items;
    Item *items = NEW_ARRAY(t->cx, Item, entry->formals.count);
    ParameterKind *kinds = NEW_ARRAY(t->cx, ParameterKind, entry->formals.count);
    for (int i = 0; i < entry->formals.count; i++)
        kinds[i] = declare_parameter(t, signature, &formals[i], &items[i]);
    t->at = NULL; /* these failures are about the command line */
    choose_dimensions(t, signature);
    Node **inputs = import_inputs(t->import, signature->inputs.items, signature->inputs.count);
    for (int i = 0; i < signature->inputs.count; i++)
        inputs[i] = import_read(t->import, inputs[i]);
    for (int i = 0, position = 0; i < entry->formals.count; i++) {
        t->at = formals[i].at;
        Axis axis;
        if (kinds[i] == PARAMETER_AXIS && find_axis(signature, formals[i].name, &axis))
            items[i] = item_size(t, inputs[axis.input]->type.dims[axis.axis], t->at);
        if (kinds[i] == PARAMETER_AXIS || kinds[i] == PARAMETER_VALUE)
            continue;
        items[i] = tensor_of_input(t, formals[i].name, inputs[position], position);
        position++;
        if (kinds[i] == PARAMETER_LEARNED)
            items[i] = learned_parameter(t, signature, &formals[i], items[i]);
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
    memset(&signature->request.dimensions, 0, sizeof request->dimensions);
    Import *import = import_begin(cx, &signature->request);
    translator_run(import, module_open(cx, cx->subject, request->model), import_entry, signature);
    return import_graph(import);
}
