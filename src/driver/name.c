#include "driver/name.h"

#include <ctype.h>
#include <string.h>

#include "host/file.h"

const char *name_of_request(Context *cx, const CompileRequest *request)
{
    if (request->options.emit.name)
        return request->options.emit.name;
    const char *file = path_name(request->path);
    const char *dot = strrchr(file, '.');
    const char *stem = dot ? format(cx, "%.*s", (int)(dot - file), file) : file;
    if (compile_name_is_valid(stem))
        return stem;
    const char *name = identifier_characters(cx, stem);
    if (!isalpha((unsigned char)name[0]))
        name = format(cx, "model%s%s", name[0] ? "_" : "", name);
    return format(cx, "%.*s", MAX_NAME_LENGTH, name);
}
