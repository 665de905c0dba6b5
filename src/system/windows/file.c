#include "system/file.h"

#include "system/windows/win32.h"

/* A virus scanner, an indexer or another Ingot may hold a file for a moment. */
enum { TRIES = 50, PAUSE_MS = 20 };

static bool is_worth_retrying(int tries)
{
    if (tries >= TRIES || (errno != EACCES && errno != EBUSY))
        return false;
    Sleep(PAUSE_MS);
    return true;
}

/* Links and junctions are; the files of OneDrive and the like are not. */
static bool is_link(HANDLE file)
{
    FILE_ATTRIBUTE_TAG_INFO tag;
    return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
           (tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
           IsReparseTagNameSurrogate(tag.ReparseTag);
}

static int64_t joined(DWORD high, DWORD low)
{
    return (int64_t)((uint64_t)high << 32 | low);
}

static FileStatus status_from(HANDLE file)
{
    enum { TICKS_PER_SECOND = 10000000, TICK_NANOSECONDS = 100 };
    static const int64_t seconds_from_1601_to_1970 = 11644473600;
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts))
        return (FileStatus){.kind = FILE_IS_OTHER};
    bool is_folder = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    int64_t ticks =
        joined(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime);
    return (FileStatus){
        .kind = is_link(file) ? FILE_IS_LINK
                : is_folder   ? FILE_IS_FOLDER
                              : FILE_IS_PLAIN,
        .device = facts.dwVolumeSerialNumber,
        .inode = joined(facts.nFileIndexHigh, facts.nFileIndexLow),
        .bytes = joined(facts.nFileSizeHigh, facts.nFileSizeLow),
        .written = ticks / TICKS_PER_SECOND - seconds_from_1601_to_1970,
        .written_nanoseconds = (int32_t)(ticks % TICKS_PER_SECOND * TICK_NANOSECONDS),
    };
}

static FileStatus status_of(const char *path, DWORD flags)
{
    HANDLE file =
        win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
    if (file == INVALID_HANDLE_VALUE)
        return (FileStatus){.kind = FILE_IS_ABSENT};
    FileStatus status = status_from(file);
    CloseHandle(file);
    return status;
}

FileStatus system_status(const char *path)
{
    return status_of(path, 0);
}

FileStatus system_link_status(const char *path)
{
    return status_of(path, FILE_FLAG_OPEN_REPARSE_POINT);
}

/* Not a batch file: cmd.exe would run that, and would take the words for its own syntax. The
 * Store's programs, such as its Python, can be opened only as themselves. */
bool system_may_execute(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension || _stricmp(extension, ".exe") != 0)
        return false;
    return system_status(path).kind == FILE_IS_PLAIN ||
           system_link_status(path).kind == FILE_IS_PLAIN;
}

/* \\?\C:\a becomes C:/a, and \\?\UNC\server\a becomes //server/a. */
static char *usual_form(wchar_t *path)
{
    for (wchar_t *at = path; (at = wcschr(at, L'\\'));)
        *at = L'/';
    if (wcsncmp(path, L"//?/UNC/", 8) == 0) {
        path[6] = L'/';
        return win32_narrow(path + 6);
    }
    return win32_narrow(wcsncmp(path, L"//?/", 4) == 0 ? path + 4 : path);
}

static wchar_t *final_path(HANDLE file)
{
    DWORD room = GetFinalPathNameByHandleW(file, NULL, 0, 0) + 1;
    wchar_t *path = calloc(room, sizeof *path);
    DWORD length = path ? GetFinalPathNameByHandleW(file, path, room, 0) : 0;
    if (win32_check(length && length < room))
        return path;
    free(path);
    return NULL;
}

char *system_resolve(const char *path)
{
    HANDLE file = win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    wchar_t *wide = final_path(file);
    CloseHandle(file);
    char *resolved = wide ? usual_form(wide) : NULL;
    free(wide);
    return resolved;
}

SystemFile system_open(const char *path, OpenMode mode)
{
    static const DWORD dispositions[] = {
        [OPEN_TO_READ] = OPEN_EXISTING, [OPEN_TO_WRITE] = OPEN_ALWAYS, [OPEN_NEW] = CREATE_NEW};
    DWORD access = mode == OPEN_TO_READ ? GENERIC_READ : GENERIC_WRITE;
    return (SystemFile)win32_open(path, access, dispositions[mode], FILE_ATTRIBUTE_NORMAL);
}

SystemFile system_open_nameless(char *path)
{
    HANDLE file;
    do {
        win32_vary_name(path);
        file = win32_open(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                          FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    } while (file == INVALID_HANDLE_VALUE && errno == EEXIST);
    return (SystemFile)file;
}

bool system_write(SystemFile file, const void *bytes, size_t size)
{
    enum { MOST_AT_ONCE = 16 << 20 }; /* a network drive may refuse more */
    for (size_t done = 0; done < size;) {
        DWORD piece = (DWORD)(size - done < MOST_AT_ONCE ? size - done : MOST_AT_ONCE), written;
        if (!win32_check(
                WriteFile((HANDLE)file, (const char *)bytes + done, piece, &written, NULL)))
            return false;
        done += written;
    }
    return true;
}

bool system_rewind(SystemFile file)
{
    return win32_check(SetFilePointerEx((HANDLE)file, (LARGE_INTEGER){0}, NULL, FILE_BEGIN));
}

bool system_close(SystemFile file)
{
    return win32_check(CloseHandle((HANDLE)file));
}

const void *system_map(SystemFile file, size_t *size)
{
    LARGE_INTEGER bytes;
    if (!win32_check(GetFileSizeEx((HANDLE)file, &bytes)))
        return NULL;
    *size = (size_t)bytes.QuadPart;
    if (!*size)
        return "";
    HANDLE mapping = CreateFileMappingW((HANDLE)file, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!win32_check(mapping))
        return NULL;
    const void *start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, *size);
    win32_check(start);
    CloseHandle(mapping);
    return start;
}

void system_unmap(const void *start, size_t size)
{
    if (size)
        UnmapViewOfFile(start);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void system_drop_pages(const void *start, size_t size)
{
    if (size)
        VirtualUnlock((void *)start, size);
}

bool system_rename(const char *from, const char *to)
{
    wchar_t *old_name = win32_path(from), *new_name = win32_path(to);
    bool renamed = false;
    for (int tries = 0; old_name && new_name; tries++) {
        renamed = win32_check(MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING));
        if (renamed || !is_worth_retrying(tries))
            break;
    }
    free(old_name);
    free(new_name);
    return renamed;
}

/* A link to a folder counts as a folder here. */
bool system_remove_file(const char *path)
{
    if (system_link_status(path).kind == FILE_IS_LINK && system_remove_folder(path))
        return true;
    wchar_t *wide = win32_path(path);
    bool removed = false;
    for (int tries = 0; wide; tries++) {
        removed = win32_check(DeleteFileW(wide));
        if (removed || !is_worth_retrying(tries))
            break;
    }
    free(wide);
    return removed;
}

bool system_touch(const char *path)
{
    HANDLE file = win32_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    bool touched = win32_check(SetFileTime(file, NULL, NULL, &now));
    CloseHandle(file);
    return touched;
}

bool system_flush(const char *path)
{
    HANDLE file = win32_open(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool flushed = win32_check(FlushFileBuffers(file));
    CloseHandle(file);
    return flushed;
}

/* The lock is to have the file open and not share it. While the last holder's file is being
 * removed, access is denied, just as in a folder that cannot be written to. */
SystemFile system_lock(const char *path)
{
    wchar_t *wide = win32_path(path);
    DWORD flags = FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT;
    HANDLE lock = INVALID_HANDLE_VALUE;
    for (int tries = 0; wide; tries++) {
        lock = CreateFileW(wide, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS, flags, NULL);
        if (win32_check(lock != INVALID_HANDLE_VALUE) || errno == EBUSY ||
            !is_worth_retrying(tries))
            break;
    }
    free(wide);
    return (SystemFile)lock;
}

void system_unlock(const char *path, SystemFile lock)
{
    (void)path;
    CloseHandle((HANDLE)lock);
}
