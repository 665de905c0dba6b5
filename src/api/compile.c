/* The actions that run nothing. */
#include "api/destination.h"
#include "api/self_test.h"
#include "graph/print.h"
#include "host/file.h"
#include "import/format.h"
#include "target/seal.h"

static CompileRequest plain_request(Context *cx, const Ingot *ingot)
{
    return handle_request(cx, ingot, &ingot->model, (GivenInputs){0}, GIVEN_EXAMPLE);
}

/* Sources are copied into projects without their report, so they carry their own checksum. */
static void seal_sources(Context *cx, Output *output)
{
    for (int i = 0; i < output->files.count; i++) {
        OutputFile *file = &output->files.items[i];
        if (format_has_extension(file->name, ".h") || format_has_extension(file->name, ".c") ||
            format_has_extension(file->name, ".cu"))
            seal_as_c(cx, file);
    }
}

static void compile(Context *cx, Ingot *ingot, void *data)
{
    (void)data;
    CompileRequest request = plain_request(cx, ingot);
    package_prepare(cx, ingot->options.package, ingot->options.names_target, &request);
    destination_check_code(cx, ingot, &request);
    if (ingot->options.self_test && ingot->options.package == PACKAGE_NPM)
        fail(cx, STATUS_BAD_USAGE,
             "error: --package npm cannot take --self-test\n"
             "  help: leave it out, since the package checks its files as it loads them");
    if (ingot->options.self_test)
        request.options.emit.known_answer = self_test_answer(cx, &request);
    Compiled compiled = compile_model(cx, &request);
    package_wrap(cx, ingot->options.package, &request, &compiled);
    seal_sources(cx, &compiled.output);
    Results *results = &ingot->results;
    results->sources = file_list_read(cx);
    results->kind = SAVES_CODE;
    results->compiled = compiled;
    results->is_code = !compiled.package;
    results->report = report_text(cx, &compiled, NULL);
    for (int i = 0; i < compiled.output.files.count; i++)
        list_push(cx, &results->files, compiled.output.files.items[i]);
    list_push(cx, &results->files,
              output_text_file(cx, format(cx, "%s.json", compiled.name), results->report));
}

IngotStatus ingot_compile(Ingot *ingot)
{
    return handle_act(ingot, compile, NULL);
}

typedef struct {
    const char *form, *after_pass, **text;
} Dump;

const char *const dump_forms[] = {"graph", "dot", NULL};

static void dump_graph(Context *cx, Ingot *ingot, void *data)
{
    const Dump *dump = data;
    bool dot = dump->form && handle_choose(cx, "form", dump->form, dump_forms) == 1;
    if (dump->after_pass)
        handle_choose(cx, "pass", dump->after_pass, pipeline_pass_names(cx));
    CompileRequest request = plain_request(cx, ingot);
    const Graph *graph = compile_graph(cx, &request, dump->after_pass);
    *dump->text = dot ? graph_dot(graph) : graph_text(graph);
}

IngotStatus ingot_dump(Ingot *ingot, const char *form, const char *after_pass, const char **text)
{
    return handle_act(ingot, dump_graph, &(Dump){form, after_pass, text});
}
