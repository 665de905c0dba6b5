#include "driver/report_page.h"

#include <string.h>

#include "driver/report_plan.h"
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

static void add_data(Text *page, const Compiled *compiled, const char *report)
{
    Context *cx = page->cx;
    json_t *data = report_own(
        cx,
        json_pack("{s:s, s:o, s:{s:I, s:I}, s:O}", "version", INGOT_VERSION_TEXT, "report",
                  json_loads(report, 0, NULL), "budget", "ram", (json_int_t)compiled->budget.ram,
                  "flash", (json_int_t)compiled->budget.flash, "plan", report_plan(cx, compiled)));
    if (json_dump_callback(data, append_escaped, page, JSON_COMPACT | JSON_ENSURE_ASCII))
        fail(cx, STATUS_FAILED, "error: out of memory");
}

/* In page.html, {{data}} stands for the data and {{FILE}} for a file beside it. */
const char *report_page(Context *cx, const Compiled *compiled, const char *report)
{
    Text page = text_new(cx);
    const char *rest = runtime_file("page/page.html");
    for (const char *open; (open = strstr(rest, "{{"));) {
        text_add_bytes(&page, rest, (size_t)(open - rest));
        const char *name = format(cx, "%.*s", (int)strcspn(open + 2, "}"), open + 2);
        if (strcmp(name, "data") == 0)
            add_data(&page, compiled, report);
        else
            text_add(&page, runtime_file(format(cx, "page/%s", name)));
        rest = open + strlen(name) + strlen("{{}}");
    }
    text_add(&page, rest);
    return text_string(&page);
}
