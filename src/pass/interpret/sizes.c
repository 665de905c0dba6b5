#include "pass/interpret/sizes.h"

#include <inttypes.h>

#include "graph/scope.h"
#include "graph/varying.h"

RunSizes run_sizes_new(const Graph *graph)
{
    Symbols *required = NEW_ARRAY(graph->cx, Symbols, graph->requirements.count);
    for (int i = 0; i < graph->requirements.count; i++)
        requirement_add_symbols(graph->cx, &graph->requirements.items[i], &required[i]);
    return (RunSizes){graph, .required = required};
}

static bool is_inside(const Symbol *symbol, int64_t value)
{
    return value >= symbol->range.low && value <= symbol->range.high;
}

static void know(RunSizes *sizes, Symbol *symbol, int64_t value)
{
    symbol->value = value;
    list_push(sizes->graph->cx, &sizes->known, (KnownSize){symbol, value});
}

void run_sizes_give(RunSizes *sizes, const Tensor *inputs)
{
    Context *cx = sizes->graph->cx;
    sizes->known.count = 0;
    for (int i = 0; i < sizes->graph->inputs.count; i++) {
        const Node *input = sizes->graph->inputs.items[i].node;
        for (int axis = 0; axis < input->type.rank; axis++) {
            Symbol *symbol = size_as_symbol(cx, input->type.dims[axis]);
            int64_t value = inputs[i].type.dims[axis];
            if (symbol && !is_inside(symbol, value))
                fail_at(cx, input->origin,
                        "one of the samples makes '%s' %" PRId64 ", which is outside %" PRId64
                        "..%" PRId64 "\n  help: %s sets that",
                        printable(cx, symbol->name), value, symbol->range.low, symbol->range.high,
                        printable(cx, symbol->option ? symbol->option : "--dim"));
            if (symbol)
                know(sizes, symbol, value);
        }
    }
    run_sizes_check(sizes, NULL);
}

void run_sizes_learn(RunSizes *sizes, const Node *learner, int64_t value)
{
    Context *cx = sizes->graph->cx;
    Symbol *symbol = size_as_symbol(cx, learning_of(learner)->symbol);
    if (!is_inside(symbol, value))
        fail_at(cx, learner->origin, "for one of the samples, %s\n  note: it is %" PRId64,
                printable(cx, learning_of(learner)->cause), value);
    know(sizes, symbol, value);
    run_sizes_check(sizes, learner->scope);
}

static bool are_known(const RunSizes *sizes, Symbols symbols)
{
    for (int i = 0; i < symbols.count; i++) {
        int at = 0;
        while (at < sizes->known.count && sizes->known.items[at].symbol != symbols.items[i])
            at++;
        if (at == sizes->known.count)
            return false;
    }
    return true;
}

void run_sizes_check(const RunSizes *sizes, const Scope *scope)
{
    Context *cx = sizes->graph->cx;
    for (int i = 0; i < sizes->graph->requirements.count; i++) {
        const Requirement *requirement = &sizes->graph->requirements.items[i];
        if (!scope_encloses(requirement->scope, scope) || !are_known(sizes, sizes->required[i]))
            continue;
        int64_t left = size_evaluate(cx, requirement->left);
        int64_t right = size_evaluate(cx, requirement->right);
        if (requirement->is_equality ? left != right : left > right)
            fail_at(cx, requirement->origin, "for one of the samples, %s",
                    printable(cx, requirement->cause));
    }
}

void run_sizes_restore(const RunSizes *sizes)
{
    for (int i = 0; i < sizes->known.count; i++)
        sizes->known.items[i].symbol->value = sizes->known.items[i].value;
}
