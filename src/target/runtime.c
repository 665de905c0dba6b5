#include "target/runtime.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"

static const struct {
    const char *path, *text;
} files[] = {
#include <runtime_files.inc>
};

const char *runtime_file(const char *path)
{
    size_t i = 0;
    while (strcmp(files[i].path, path) != 0) {
        i++;
        assert(i < sizeof files / sizeof files[0]);
    }
    return files[i].text;
}

uint64_t runtime_checksum(void)
{
    uint64_t sum = 0;
    for (int i = 0; i < COUNT(files); i++)
        sum = XXH3_64bits_withSeed(files[i].text, strlen(files[i].text), sum);
    return sum;
}

const char *runtime_body(Context *cx, const char *path, Strings *includes)
{
    static const char include[] = "#include \"", once[] = "#pragma once";
    Text body = text_new(cx);
    for (const char *line = runtime_file(path), *end; *line; line = end) {
        end = strchr(line, '\n') + 1;
        if (strncmp(line, include, strlen(include)) == 0) {
            const char *name = line + strlen(include);
            list_push(cx, includes, format(cx, "%.*s", (int)strcspn(name, "\""), name));
        } else if (strncmp(line, once, strlen(once)) != 0) {
            text_add_bytes(&body, line, (size_t)(end - line));
        }
    }
    return text_string(&body);
}
