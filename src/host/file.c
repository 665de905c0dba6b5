#include "host/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/mapping.h"
#include "base/text.h"
#include "host/environment.h"
#include "system/conventions.h"

/* Of C: or the like at its start. */
static size_t drive_length(const char *path)
{
    return system_conventions.has_drives && isalpha((unsigned char)path[0]) && path[1] == ':' ? 2
                                                                                              : 0;
}

static bool is_slash(char character)
{
    return character && strchr(system_conventions.separators, character);
}

const char *path_join(Context *cx, const char *folder, const char *name)
{
    return format(cx, "%s%s%s", folder, folder[0] && !path_name(folder)[0] ? "" : "/", name);
}

const char *path_folder(Context *cx, const char *path)
{
    size_t length = (size_t)(path_name(path) - path);
    bool is_root = length <= drive_length(path) + 1;
    return length ? format(cx, "%.*s", (int)(is_root ? length : length - 1), path) : ".";
}

const char *path_name(const char *path)
{
    const char *name = path + drive_length(path);
    for (const char *at = name; *at; at++)
        name = is_slash(*at) ? at + 1 : name;
    return name;
}

const char *path_resolve(Context *cx, const char *path)
{
    char *resolved = system_resolve(path);
    if (resolved)
        context_defer(cx, free, resolved);
    return resolved;
}

const char *path_settled(Context *cx, const char *path)
{
    const char *folder = path_resolve(cx, path_folder(cx, path));
    return folder ? path_join(cx, folder, path_name(path)) : path;
}

const char *path_identity(Context *cx, const char *path)
{
    const char *settled = path_settled(cx, path);
    return system_conventions.ignores_case ? upper_case(cx, settled) : settled;
}

bool path_has_root(const char *path)
{
    return is_slash(path[0]) || drive_length(path);
}

bool path_climbs_out(const char *path)
{
    const char *slashes = system_conventions.separators;
    for (const char *part = path; *part; part += strspn(part, slashes)) {
        size_t length = strcspn(part, slashes);
        if (length == 2 && strncmp(part, "..", length) == 0)
            return true;
        part += length;
    }
    return path_has_root(path);
}

const char *path_for_temporaries(Context *cx)
{
    const char *chosen = environment_value(cx, system_conventions.temporary_variable);
    const char *folder = chosen && path_is_folder(chosen) ? path_resolve(cx, chosen) : NULL;
    folder = folder ? folder : path_resolve(cx, system_conventions.usual_temporaries);
    return folder ? folder : system_conventions.usual_temporaries;
}

bool path_exists(const char *path)
{
    return system_status(path).kind != FILE_IS_ABSENT;
}

bool path_is_folder(const char *path)
{
    return system_status(path).kind == FILE_IS_FOLDER;
}

static _Noreturn void refuse(Context *cx, const char *path, const char *cause, const char *remedy)
{
    fail(cx, STATUS_BAD_INPUT, "%s: error: cannot read the file: %s\n  help: %s",
         printable(cx, path), cause, remedy);
}

static FileRead record_of(FileStatus status)
{
    return (FileRead){.device = status.device,
                      .inode = status.inode,
                      .bytes = status.bytes,
                      .changed = (int64_t)((uint64_t)status.written * 1000000000U +
                                           (uint64_t)status.written_nanoseconds)};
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
    FileStatus status = system_status(path);
    if (status.kind == FILE_IS_ABSENT)
        refuse(cx, path, strerror(errno), "check the path");
    if (status.kind == FILE_IS_FOLDER)
        refuse(cx, path, "it is a folder", "name a file in it");
    if (status.kind != FILE_IS_PLAIN)
        refuse(cx, path, "it is a pipe or a device", "save its contents to a file first");
    SystemFile file = system_open(path, OPEN_TO_READ);
    if (file == SYSTEM_NO_FILE && errno == EBUSY)
        refuse(cx, path, "another program has it open", "close it there");
    if (file == SYSTEM_NO_FILE)
        refuse(cx, path, strerror(errno), "check its permissions");
    Bytes bytes = mapping_open(cx, file);
    int error = errno;
    system_close(file);
    if (!bytes.data)
        refuse(cx, path, strerror(error), "copy it to a local disk");
    FileRead record = record_of(status);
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
        if (!record->real_path ||
            (part && (uintptr_t)part->data - (uintptr_t)record->mapped.data >= record->mapped.size))
            continue;
        FileRead now = record_of(system_status(record->real_path));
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
    FileStatus status = system_status(path);
    if (status.kind == FILE_IS_ABSENT)
        return NULL;
    FileRead now = record_of(status);
    for (const FileRead *record = cx->files_read; record; record = record->earlier)
        if (is_same_file(record, &now) && is_same_version(record, &now))
            return record->path;
    return NULL;
}

Bytes file_peek(Context *cx, const char *path, time_t *written)
{
    FileStatus status = system_status(path);
    SystemFile file =
        status.kind == FILE_IS_PLAIN ? system_open(path, OPEN_TO_READ) : SYSTEM_NO_FILE;
    if (file == SYSTEM_NO_FILE)
        return (Bytes){0};
    Bytes bytes = mapping_open(cx, file);
    system_close(file);
    if (written)
        *written = status.written;
    return bytes;
}

static void free_names(void *names)
{
    system_free_names(names);
}

Strings folder_names(Context *cx, const char *folder)
{
    Strings names = {0};
    char **found = system_list_folder(folder);
    context_defer(cx, free_names, found);
    for (char **name = found; name && *name; name++)
        list_push(cx, &names, *name);
    return names;
}

const char *folder_find(Context *cx, const char *folder, const char *name)
{
    const char *path = path_join(cx, folder, name);
    if (path_exists(path))
        return path;
    Strings names = folder_names(cx, folder);
    for (int i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], name) == 0)
            return path_join(cx, folder, names.items[i]);
    return NULL;
}

const char *folder_make_private(Context *cx, const char *parent, const char *prefix)
{
    char *folder = (char *)path_join(cx, parent, format(cx, "%sXXXXXX", prefix));
    if (system_make_unique_folder(folder))
        return folder;
    const char *cause = strerror(errno);
    fail(cx, STATUS_FAILED,
         "%s: error: cannot make a folder to work in: %s\n"
         "  help: set INGOT_CACHE and %s to folders that are writable and have room",
         printable(cx, parent), cause, system_conventions.temporary_variable);
}

/* This runs while a context is released too, so it cannot use one. */
void folder_remove(const char *path)
{
    if (system_link_status(path).kind != FILE_IS_FOLDER) {
        system_remove_file(path);
        return;
    }
    char **names = system_list_folder(path);
    for (char **name = names; name && *name; name++) {
        size_t room = strlen(path) + strlen(*name) + sizeof "/";
        char *inner = malloc(room);
        if (inner && snprintf(inner, room, "%s/%s", path, *name) > 0)
            folder_remove(inner);
        free(inner);
    }
    system_free_names(names);
    system_remove_folder(path);
}
