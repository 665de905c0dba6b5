#include "import/import.h"

#include <string.h>

#include "graph/fold.h"
#include "import/state.h"

Import *import_begin(Context *cx, const ImportRequest *request)
{
    Import *import = NEW(cx, Import);
    *import = (Import){.cx = cx, .request = request, .graph = graph_new(cx)};
    import->graph->computes_both_sides = request->computes_both_sides;
    import->generator.seed = request->seed;
    return import;
}

Graph *import_graph(const Import *import)
{
    return import->graph;
}

int import_block_width(const Import *import)
{
    return import->request->block_width ? import->request->block_width : 1;
}

const Tensor *import_given_constant(Import *import, const char *name)
{
    for (int i = 0; i < import->request->inputs.count; i++) {
        const GivenInput *given = &import->request->inputs.items[i];
        if (given->kind == GIVEN_CONSTANT && given->name && strcmp(given->name, name) == 0)
            return &given->tensor;
    }
    return NULL;
}

const GivenOperator *import_definition(const Import *import, const char *operator_name)
{
    const char *dot = strrchr(operator_name, '.');
    for (int i = import->request->definitions.count - 1; i >= 0; i--) {
        const GivenOperator *given = &import->request->definitions.items[i];
        if (strcmp(given->type, operator_name) == 0 || (dot && strcmp(given->type, dot + 1) == 0))
            return given;
    }
    return NULL;
}

const Tensor *import_known_value(Import *import, const Node *node)
{
    return fold_deeply(import->graph, node, import->examples.items);
}

const Tensor *import_require_value(Import *import, const Node *node, const char *role)
{
    const Tensor *value = import_known_value(import, node);
    if (!value)
        graph_fail(import->graph,
                   "%s must be known at compile time\n"
                   "  help: if it comes from an input, fix that input with --const NAME=FILE.npy",
                   role);
    return value;
}

void import_require_fixed(Graph *g, Type type)
{
    if (type_varies(type))
        graph_fail(g,
                   "it needs an input of fixed shape, but is given %s\n"
                   "  help: fix those sizes with --dim NAME=SIZE or --shape",
                   type_text(g->cx, type));
}

void import_note_unsupported(Import *import, const Origin *origin, const char *reason,
                             const char *remedy)
{
    const char *name = origin->operator_name ? origin->operator_name : origin->name;
    const char *key = format(import->cx, "%s\n%s", name, reason);
    Unsupported *entry = table_get_named(&import->unsupported_by_key, key);
    if (!entry) {
        entry = NEW(import->cx, Unsupported);
        *entry = (Unsupported){origin, reason, remedy, 0};
        table_put_named(import->cx, &import->unsupported_by_key, key, entry);
        list_push(import->cx, &import->unsupported, entry);
    }
    entry->count++;
}

void import_refuse_unsupported(Import *import)
{
    if (!import->unsupported.count)
        return;
    Text text = text_new(import->cx);
    for (int i = 0; i < import->unsupported.count; i++) {
        const Unsupported *entry = import->unsupported.items[i];
        text_print(&text, "\n  %s", origin_text(import->cx, entry->first));
        if (entry->count > 1)
            text_print(&text, " and %d more", entry->count - 1);
        text_print(&text, ": %s\n    help: %s", entry->reason, entry->remedy);
    }
    fail_at(import->cx, NULL, "the model uses what cannot be compiled:%s", text_string(&text));
}
