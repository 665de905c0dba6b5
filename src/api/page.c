/* The last action's report, as a page. */
#include <string.h>
#include <sys/stat.h>

#include "api/handle.h"
#include "driver/report_page.h"
#include "host/file.h"

static void make_page(Context *cx, Ingot *ingot, void *html)
{
    const Results *results = &ingot->results;
    if (!results->report)
        fail(cx, STATUS_BAD_USAGE, "error: there is no report\n  help: compile or run first");
    *(const char **)html = report_page(cx, &results->compiled, results->report);
}

IngotStatus ingot_report_html(Ingot *ingot, const char **html)
{
    return handle_call(ingot, &ingot->results.cx, make_page, html);
}

static void write_page(Context *cx, Ingot *ingot, void *data)
{
    const char *path = *(const char **)data, *html;
    /* Saving replaces what has the name, which must not befall a device or a link. */
    struct stat status;
    if (!path || !path[0] || path[strlen(path) - 1] == '/' ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        fail(cx, STATUS_BAD_USAGE,
             "error: the page cannot be '%s'\n  help: name an ordinary file, as in report.html",
             printable(cx, path ? path : ""));
    const char *resolved = path_resolve(cx, path);
    path = resolved ? resolved : path;
    make_page(cx, ingot, &html);
    OutputFile file = output_text_file(cx, path_name(path), html);
    save_files(cx, &(Destination){path_folder(cx, path), &file, 1}, 1);
}

IngotStatus ingot_write_report_html(Ingot *ingot, const char *path)
{
    return handle_call(ingot, &ingot->results.cx, write_page, &path);
}
