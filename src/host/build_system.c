#include "host/build_system.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "host/file.h"
#include "system/conventions.h"

static void add_path(Text *text, const char *path)
{
    char *slashed = duplicate(text->cx, path, strlen(path) + 1);
    for (char *at = slashed; (at = strpbrk(at, system_conventions.separators)); at++)
        *at = '/';
    if (strpbrk(slashed, "\n\r\t\\"))
        fail(text->cx, STATUS_BAD_USAGE,
             "error: --depfile cannot name '%s'\n"
             "  help: use a path without tabs, line breaks and backslashes",
             printable(text->cx, path));
    for (const char *at = slashed; *at; at++) {
        text_add(text, *at == '$' ? "$" : *at == ' ' || *at == '#' ? "\\" : "");
        text_add_bytes(text, at, 1);
    }
}

static const char *depfile_text(Context *cx, const char *target, Strings sources)
{
    /* With an empty rule of its own, a file that has gone does not stop Make. */
    Text rule = text_new(cx), empty_rules = text_new(cx);
    Table seen = {0};
    add_path(&rule, target);
    text_add(&rule, ":");
    for (int i = 0; i < sources.count; i++) {
        /* A link keeps its name, so that the build sees it when it is pointed elsewhere. */
        const char *path = path_settled(cx, sources.items[i]);
        if (table_get_named(&seen, path))
            continue;
        table_put_named(cx, &seen, path, &seen);
        text_add(&rule, " \\\n  ");
        add_path(&rule, path);
        add_path(&empty_rules, path);
        text_add(&empty_rules, ":\n");
    }
    return format(cx, "%s\n\n%s", text_string(&rule), text_string(&empty_rules));
}

FileSet build_system_depfile(Context *cx, const char *path, const char *target, Strings sources)
{
    OutputFile file = output_text_file(cx, path_name(path), depfile_text(cx, target, sources));
    return (FileSet){path_folder(cx, path), duplicate(cx, &file, sizeof file), 1, SAVES_DEPFILE};
}
