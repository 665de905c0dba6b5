#include "system/library.h"

#include <dlfcn.h>
#include <stdio.h>

void *system_library_open(const char *path, bool stays, LibraryError *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | (stays ? RTLD_NODELETE : 0));
    if (!library)
        (void)snprintf(error->text, sizeof error->text, "%s", dlerror());
    return library;
}

void *system_library_find(void *library, const char *name)
{
    return dlsym(library, name);
}

void system_library_close(void *library)
{
    dlclose(library);
}
