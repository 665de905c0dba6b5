#include "base/contents.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

bool contents_start_with(Bytes file, const char *magic)
{
    size_t length = strlen(magic);
    return file.size >= length && memcmp(file.data, magic, length) == 0;
}

Bytes contents_after_mark(Bytes file)
{
    return contents_start_with(file, "\xef\xbb\xbf") ? (Bytes){file.data + 3, file.size - 3} : file;
}

Bytes contents_trimmed(Bytes file)
{
    file = contents_after_mark(file);
    while (file.size && isspace(file.data[0]))
        file = (Bytes){file.data + 1, file.size - 1};
    return file;
}

static bool is_web_page(Bytes file)
{
    file = contents_trimmed(file);
    return contents_start_with(file, "<!DOCTYPE") || contents_start_with(file, "<!doctype") ||
           contents_start_with(file, "<!--") || contents_start_with(file, "<html");
}

void contents_require_downloaded(Context *cx, const char *path, Bytes file)
{
    if (contents_start_with(file, "version https://git-lfs"))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: this is a Git LFS pointer, not the file itself\n"
             "  help: run `git lfs pull` in its repository",
             printable(cx, path));
    if (is_web_page(file))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: this is a web page, not the file itself\n"
             "  help: download the raw file, not the page that shows it",
             printable(cx, path));
}
