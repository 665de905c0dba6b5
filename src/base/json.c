#include "base/json.h"

#include "base/text.h"

static void release_json(void *value)
{
    json_decref(value);
}

json_t *json_own(Context *cx, json_t *value)
{
    if (!value)
        fail(cx, STATUS_FAILED, "error: out of memory");
    context_defer(cx, release_json, value);
    return value;
}

static int append_text(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

const char *json_text(Context *cx, const json_t *value)
{
    Text text = text_new(cx);
    if (json_dump_callback(value, append_text, &text, JSON_INDENT(2)))
        fail(cx, STATUS_FAILED, "error: out of memory");
    text_add(&text, "\n");
    return text_string(&text);
}
