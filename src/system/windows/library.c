#include "system/library.h"

#include <stdio.h>

#include "system/windows/win32.h"

static void describe_last_error(LibraryError *error)
{
    DWORD number = GetLastError();
    wchar_t wide[256] = {0};
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                       FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, number, 0, wide, ARRAYSIZE(wide), NULL);
    char *text = win32_narrow(wide);
    (void)snprintf(error->text, sizeof error->text, "%s(error %lu)", text ? text : "", number);
    free(text);
}

/* The DLLs that it needs are looked for beside it and on the PATH, where a compiler's own are. A
 * bare name is that of one of Windows's own. */
void *system_library_open(const char *path, bool stays, LibraryError *error)
{
    bool is_bare = !strpbrk(path, "/\\");
    wchar_t *wide = is_bare ? win32_wide(path) : win32_path(path);
    DWORD search = is_bare ? LOAD_LIBRARY_SEARCH_SYSTEM32 : LOAD_WITH_ALTERED_SEARCH_PATH;
    HMODULE library = wide ? LoadLibraryExW(wide, NULL, search) : NULL;
    if (!library)
        describe_last_error(error);
    else if (stays)
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, wide, &(HMODULE){0});
    free(wide);
    return library;
}

void *system_library_find(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}

void system_library_close(void *library)
{
    FreeLibrary(library);
}
