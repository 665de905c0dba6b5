#include "target/runtime.h"

#include <assert.h>
#include <string.h>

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
