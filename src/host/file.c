#include "host/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mapping.h"
#include "base/text.h"

const char *path_join(Context *cx, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    return format(cx, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/", name);
}

const char *path_folder(Context *cx, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : format(cx, "%.*s", (int)(slash - path), path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_resolve(Context *cx, const char *path)
{
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? format(cx, "%s", resolved) : NULL;
}

const char *path_settled(Context *cx, const char *path)
{
    const char *folder = path_resolve(cx, path_folder(cx, path));
    return folder ? path_join(cx, folder, path_name(path)) : path;
}

bool path_climbs_out(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", length) == 0)
            return true;
        part += length;
    }
    return path[0] == '/';
}

const char *path_for_temporaries(Context *cx)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && path_is_folder(chosen) ? path_resolve(cx, chosen) : NULL;
    return folder ? folder : "/tmp";
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static _Noreturn void refuse(Context *cx, const char *path, const char *cause, const char *remedy)
{
    fail(cx, STATUS_BAD_INPUT, "%s: error: cannot read the file: %s\n  help: %s",
         printable(cx, path), cause, remedy);
}

static FileRead record_of(const struct stat *status)
{
    return (FileRead){.device = (int64_t)status->st_dev,
                      .inode = (int64_t)status->st_ino,
                      .bytes = status->st_size,
                      .changed = (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000U +
                                           (uint64_t)status->st_mtim.tv_nsec)};
}

static bool is_same_file(const FileRead *a, const FileRead *b)
{
    return a->device == b->device && a->inode == b->inode;
}

static bool is_same_version(const FileRead *a, const FileRead *b)
{
    return a->bytes == b->bytes && a->changed == b->changed;
}

static FileRead *remember(Context *cx, FileRead record)
{
    record.path = format(cx, "%s", record.path);
    record.earlier = cx->files_read;
    FileRead *copy = duplicate(cx, &record, sizeof record);
    cx->files_read = copy;
    return copy;
}

static Bytes read_and_remember(Context *cx, const char *path, bool is_watched)
{
    struct stat status;
    if (stat(path, &status))
        refuse(cx, path, strerror(errno), "check the path");
    if (S_ISDIR(status.st_mode))
        refuse(cx, path, "it is a folder", "name a file in it");
    if (!S_ISREG(status.st_mode))
        refuse(cx, path, "it is a pipe or a device", "save its contents to a file first");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        refuse(cx, path, strerror(errno), "check its permissions");
    Bytes bytes = mapping_open(cx, descriptor);
    int error = errno;
    close(descriptor);
    if (!bytes.data)
        refuse(cx, path, strerror(error), "copy it to a local disk");
    FileRead record = record_of(&status);
    record.path = path;
    record.real_path = is_watched ? path_resolve(cx, path) : NULL;
    record.mapped = bytes;
    remember(cx, record);
    return bytes;
}

Bytes file_read(Context *cx, const char *path)
{
    return read_and_remember(cx, path, false);
}

Bytes file_read_watched(Context *cx, const char *path)
{
    return read_and_remember(cx, path, true);
}

/* A file that was replaced under its name, or removed, lives on in the mapping. */
void file_require_unchanged(Context *cx, const Bytes *part)
{
    for (const FileRead *record = cx->files_read; record; record = record->earlier) {
        struct stat status;
        if (!record->real_path ||
            (part &&
             (uintptr_t)part->data - (uintptr_t)record->mapped.data >= record->mapped.size) ||
            stat(record->real_path, &status))
            continue;
        FileRead now = record_of(&status);
        if (is_same_file(record, &now) && !is_same_version(record, &now))
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: the file was overwritten while Ingot was using it\n"
                 "  help: wait until it is whole, and start again",
                 printable(cx, record->path));
    }
}

void file_require_parts_unchanged(Context *cx, const OutputFile *files, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < files[i].parts.count; j++)
            file_require_unchanged(cx, &files[i].parts.items[j]);
}

void file_note_read(Context *cx, const FileRead *record)
{
    remember(cx, *record)->real_path = NULL;
}

Strings file_list_read(Context *cx)
{
    Strings paths = {0};
    for (const FileRead *record = cx->files_read; record; record = record->earlier)
        list_push(cx, &paths, record->path);
    return paths;
}

/* The version counts too, because a new file can get the number of one that was removed. */
const char *file_read_as(Context *cx, const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return NULL;
    FileRead now = record_of(&status);
    for (const FileRead *record = cx->files_read; record; record = record->earlier)
        if (is_same_file(record, &now) && is_same_version(record, &now))
            return record->path;
    return NULL;
}

Bytes file_peek(Context *cx, const char *path, time_t *written)
{
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int descriptor = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return (Bytes){0};
    Bytes bytes = mapping_open(cx, descriptor);
    close(descriptor);
    if (written)
        *written = status.st_mtime;
    return bytes;
}

Strings folder_names(Context *cx, const char *folder)
{
    Strings names = {0};
    DIR *entries = opendir(folder);
    if (!entries)
        return names;
    for (const struct dirent *entry; (entry = readdir(entries));)
        list_push(cx, &names, format(cx, "%s", entry->d_name));
    closedir(entries);
    return names;
}

const char *folder_find(Context *cx, const char *folder, const char *name)
{
    const char *path = path_join(cx, folder, name);
    if (path_exists(path))
        return path;
    DIR *entries = opendir(folder);
    if (!entries)
        return NULL;
    const struct dirent *entry = readdir(entries);
    while (entry && strcasecmp(entry->d_name, name) != 0)
        entry = readdir(entries);
    path = entry ? path_join(cx, folder, entry->d_name) : NULL;
    closedir(entries);
    return path;
}

const char *folder_make_private(Context *cx, const char *parent, const char *prefix)
{
    const char *folder = mkdtemp((char *)path_join(cx, parent, format(cx, "%sXXXXXX", prefix)));
    if (folder)
        return folder;
    const char *cause = strerror(errno);
    fail(cx, STATUS_FAILED,
         "%s: error: cannot make a folder to work in: %s\n"
         "  help: set INGOT_CACHE and TMPDIR to folders that are writable and have room",
         printable(cx, parent), cause);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk, (void)remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    enum { OPEN_FOLDERS = 4 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
