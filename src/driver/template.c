#include "driver/template.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

/* Reads the key that follows the mark at `*at`, and stops at the character after it. */
static const char *take_field(const TemplateField *fields, const char **at)
{
    const char *key = *at + 1;
    size_t length = strcspn(key, "@ \n");
    *at = key + length;
    for (;; fields++) {
        assert(fields->key);
        if (strlen(fields->key) == length && strncmp(fields->key, key, length) == 0)
            return fields->text;
    }
}

const char *template_fill(Context *cx, const char *template, const TemplateField *fields)
{
    Text text = text_new(cx);
    for (const char *at = template, *end; *at; at = end) {
        end = at + strcspn(at, "\n");
        end += *end == '\n';
        if (*at == '?') {
            if (!take_field(fields, &at)[0])
                continue;
            at += *at == ' ';
        }
        for (; at < end; at++)
            if (*at == '@')
                text_add(&text, take_field(fields, &at));
            else
                text_add_bytes(&text, at, 1);
    }
    return text_string(&text);
}
