#include "system/windows/win32.h"

#include <stdio.h>

wchar_t *win32_wide(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = win32_check(count) ? calloc(count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *win32_narrow(const wchar_t *text)
{
    int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = win32_check(count) ? malloc(count) : NULL;
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
    return narrow;
}

/* C:\a becomes \\?\C:\a, and \\server\a becomes \\?\UNC\server\a. `path` has room for that. */
static void lift_length_limit(wchar_t *path)
{
    bool is_remote = path[0] == L'\\';
    if (is_remote && (path[2] == L'?' || path[2] == L'.'))
        return;
    const wchar_t *prefix = is_remote ? L"\\\\?\\UNC" : L"\\\\?\\", *rest = path + is_remote;
    wmemmove(path + wcslen(prefix), rest, wcslen(rest) + 1);
    wmemcpy(path, prefix, wcslen(prefix));
}

wchar_t *win32_path(const char *path)
{
    enum { PREFIX_ROOM = 8, LONGEST_FOLDER = MAX_PATH - 13 };
    wchar_t *given = win32_wide(path);
    if (!given)
        return NULL;
    DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
    wchar_t *full = calloc(room + PREFIX_ROOM, sizeof *full);
    DWORD length = full ? GetFullPathNameW(given, room, full, NULL) : 0;
    free(given);
    if (!length || length >= room) {
        free(full);
        errno = ENOENT;
        return NULL;
    }
    if (length > LONGEST_FOLDER)
        lift_length_limit(full);
    return full;
}

static int errno_of(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_USER_MAPPED_FILE:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
        return ENOEXEC;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_DIR_NOT_EMPTY:
        return ENOTEMPTY;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    default:
        return EIO;
    }
}

bool win32_check(bool succeeded)
{
    if (!succeeded)
        errno = errno_of(GetLastError());
    return succeeded;
}

HANDLE win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    wchar_t *wide = win32_path(path);
    if (!wide)
        return INVALID_HANDLE_VALUE;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
    win32_check(file != INVALID_HANDLE_VALUE);
    free(wide);
    return file;
}

void win32_vary_name(char *path)
{
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    unsigned mixed = (now.LowPart ^ GetCurrentThreadId() << 16) * 2654435761U;
    (void)snprintf(path + strlen(path) - 6, 7, "%06x", mixed >> 8);
}
