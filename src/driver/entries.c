#include "driver/entries.h"

/* One entry on its way into the module. */
typedef struct {
    CompileRequest request;
    CompileOptions options;
    Module *module;
    const Graph *graph;  /* NULL if it could not be made */
    const char *failure; /* why the entry is left out, or NULL */
    Allowance allowance; /* what was left of it, once the graph was made */
} Attempt;

static void make_graph(Context *cx, void *data)
{
    Attempt *attempt = data;
    attempt->graph = compile_graph(cx, &attempt->request, NULL);
    attempt->allowance = cx->allowance;
}

static Plan *make_plan(Context *cx, const Attempt *attempt)
{
    cx->allowance = attempt->allowance;
    return pipeline_plan(attempt->graph, &attempt->options);
}

static void add_entry(Context *cx, void *data)
{
    const Attempt *attempt = data;
    module_add_entry(cx, attempt->module, attempt->request.import.entry, make_plan(cx, attempt));
}

static void try_step(Context *cx, void (*step)(Context *, void *), Attempt *attempt)
{
    Status status = attempt->failure ? STATUS_OK : context_try(cx, step, attempt);
    if (status == STATUS_BAD_INPUT)
        attempt->failure = cx->message;
    else if (status != STATUS_OK)
        fail(cx, status, "%s", cx->message);
}

/* One for each named entry, and last that of NAME_run. All graphs are made before any is planned,
 * so that each plan can store a constant as the others will. */
static Attempt *make_graphs(Context *cx, const CompileRequest *request,
                            const EntryRequests *requests, const CompileOptions *options,
                            const Graph *graph)
{
    int count = requests->named.count;
    Attempt *attempts = NEW_ARRAY(cx, Attempt, count + 1);
    attempts[count] = (Attempt){*request, *options, .graph = graph, .allowance = cx->allowance};
    for (int i = 0; i < count; i++) {
        attempts[i] = (Attempt){*request, .options = *options};
        attempts[i].request.import = requests->named.items[i].request;
        if (!requests->named.items[i].is_first_subgraph)
            try_step(cx, make_graph, &attempts[i]);
    }
    for (int i = 0; i <= count; i++)
        for (int other = 0; other <= count; other++)
            if (other != i && attempts[other].graph)
                list_push(cx, &attempts[i].options.other_entries, attempts[other].graph);
    return attempts;
}

const Module *entries_compile(Context *cx, const CompileRequest *request,
                              const EntryRequests *requests, const CompileOptions *options,
                              const Graph *graph, LeftOutEntries *left_out)
{
    Attempt *attempts = make_graphs(cx, request, requests, options, graph);
    Plan *plan = make_plan(cx, &attempts[requests->named.count]);
    Module *module = module_new(cx, options->emit.name, plan);
    for (int i = 0; i < requests->named.count; i++) {
        const EntryRequest *entry = &requests->named.items[i];
        attempts[i].module = module;
        if (entry->is_first_subgraph)
            module_add_entry(cx, module, entry->request.entry, plan);
        else
            try_step(cx, add_entry, &attempts[i]);
        if (attempts[i].failure)
            list_push(cx, left_out, (LeftOutEntry){entry->request.entry, attempts[i].failure});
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
