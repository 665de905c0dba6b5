/* What the files of this folder share: UTF-16 for the wide API, and its errors as errno values.
 * The narrow API would take text in the user's code page, which a library cannot choose. */
#ifndef INGOT_SYSTEM_WINDOWS_WIN32_H
#define INGOT_SYSTEM_WINDOWS_WIN32_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

/* The caller frees what these three return. */
wchar_t *win32_wide(const char *text);
char *win32_narrow(const wchar_t *text);
/* Absolute, and in the form that may be longer than MAX_PATH if it needs that. */
wchar_t *win32_path(const char *path);

/* Returns `succeeded`. If that is false, sets errno from the last error. */
bool win32_check(bool succeeded);

/* Opens a file or folder, and leaves others free to use it. Sets errno if that fails. */
HANDLE win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags);

/* Puts new characters in the last six of `path`. */
void win32_vary_name(char *path);

#endif
