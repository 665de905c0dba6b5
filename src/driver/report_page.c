#include "driver/report_page.h"

#include <string.h>

#include "driver/report_plan.h"
#include "driver/template.h"
#include "host/file.h"
#include "target/runtime.h"

/* Without a "<", no name can end the script element that holds the data. */
static int append_escaped(const char *bytes, size_t size, void *text)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            text_add(text, "\\u003c");
        else
            text_add_bytes(text, &bytes[i], 1);
    }
    return 0;
}

/* Many files are called model.onnx, so the folder's name goes with the file's. The rest of the path
 * stays out of a page that may be passed on. */
static const char *source_text(Context *cx, const char *path)
{
    const char *whole = path_exists(path) ? path_settled(cx, path) : path;
    const char *folder = path_name(path_folder(cx, whole)), *file = path_name(path);
    return printable(cx, folder[0] && strcmp(folder, ".") != 0 ? format(cx, "%s/%s", folder, file)
                                                               : file);
}

static const char *data_text(Context *cx, const Compiled *compiled, const char *report)
{
    Text text = text_new(cx);
    json_t *data = json_own(cx, json_pack("{s:s, s:s, s:o, s:{s:I, s:I}, s:O}", "source",
                                          source_text(cx, compiled->path), "version",
                                          INGOT_VERSION_TEXT, "report", json_loads(report, 0, NULL),
                                          "budget", "ram", (json_int_t)compiled->budget.ram,
                                          "flash", (json_int_t)compiled->budget.flash, "plan",
                                          report_plan(cx, compiled)));
    if (json_dump_callback(data, append_escaped, &text, JSON_COMPACT | JSON_ENSURE_ASCII))
        fail(cx, STATUS_FAILED, "error: out of memory");
    return text_string(&text);
}

const char *report_page(Context *cx, const Compiled *compiled, const char *report)
{
    static const char *const files[] = {"page.css",  "text.js",     "model.js", "fold.js",
                                        "search.js", "graph.js",    "map.js",   "table.js",
                                        "panel.js",  "overview.js", "next.js",  "main.js"};
    TemplateField fields[COUNT(files) + 2] = {{"data", data_text(cx, compiled, report)}};
    for (int i = 0; i < COUNT(files); i++)
        fields[i + 1] = (TemplateField){files[i], runtime_file(format(cx, "page/%s", files[i]))};
    return template_fill(cx, runtime_file("page/page.html"), fields);
}
