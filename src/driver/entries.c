#include "driver/entries.h"

typedef struct {
    CompileRequest request;
    const CompileOptions *options;
    Module *module;
} Attempt;

static void add_entry(Context *cx, void *data)
{
    const Attempt *attempt = data;
    Plan *plan = pipeline_plan(compile_graph(cx, &attempt->request, NULL), attempt->options);
    module_add_entry(cx, attempt->module, attempt->request.import.entry, plan);
}

const Module *entries_compile(Context *cx, const CompileRequest *request,
                              const EntryRequests *requests, const CompileOptions *options,
                              Plan *plan, LeftOutEntries *left_out)
{
    Module *module = module_new(cx, options->emit.name, plan);
    for (int i = 0; i < requests->named.count; i++) {
        const EntryRequest *entry = &requests->named.items[i];
        if (entry->is_first_subgraph) {
            module_add_entry(cx, module, entry->request.entry, plan);
            continue;
        }
        Attempt *attempt = duplicate(cx, &(Attempt){*request, options, module}, sizeof *attempt);
        attempt->request.import = entry->request;
        Status status = context_try(cx, add_entry, attempt);
        if (status == STATUS_BAD_INPUT)
            list_push(cx, left_out, (LeftOutEntry){entry->request.entry, cx->message});
        else if (status != STATUS_OK)
            fail(cx, status, "%s", cx->message);
    }
    return module;
}

void entries_leave_out(Context *cx, const EntryRequests *requests, const char *reason,
                       LeftOutEntries *left_out)
{
    for (int i = 0; i < requests->named.count; i++)
        if (!requests->named.items[i].is_first_subgraph)
            list_push(cx, left_out, (LeftOutEntry){requests->named.items[i].request.entry, reason});
}
