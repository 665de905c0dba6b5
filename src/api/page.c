/* The last action's report, as a page. */
#include "api/destination.h"
#include "driver/report_page.h"
#include "host/file.h"
#include "host/guard.h"
#include "target/seal.h"

static void make_page(Context *cx, Ingot *ingot, void *html)
{
    const Results *results = &ingot->results;
    if (!results->report)
        fail(cx, STATUS_BAD_USAGE, "error: there is no report\n  help: compile or run first");
    const char *text = report_page(cx, &results->compiled, results->report);
    OutputFile file = output_text_file(cx, "", text);
    seal_as_html(cx, &file);
    Text whole = text_new(cx);
    for (int i = 0; i < file.parts.count; i++)
        text_add_bytes(&whole, file.parts.items[i].data, file.parts.items[i].size);
    *(const char **)html = text_string(&whole);
}

IngotStatus ingot_report_html(Ingot *ingot, const char **html)
{
    return handle_call(ingot, &ingot->results.cx, make_page, html);
}

static void write_page(Context *cx, Ingot *ingot, void *data)
{
    const char *path = destination_page(cx, ingot, *(const char **)data), *html;
    make_page(cx, ingot, &html);
    OutputFile file = output_text_file(cx, path_name(path), html);
    guard_save(cx, &(FileSet){path_folder(cx, path), &file, 1, SAVES_PAGE}, 1,
               ingot->options.force);
}

IngotStatus ingot_write_report_html(Ingot *ingot, const char *path)
{
    return handle_call(ingot, &ingot->results.cx, write_page, &path);
}
