/* Every file is first written under a temporary name in its own folder. Only when all are whole do
 * they take their real names. A process can be killed between two renames, so a set that changes
 * gives way to placeholders first: the folder then never holds old and new files together. */
#include "host/save.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/mapping.h"
#include "base/text.h"
#include "host/file.h"
#include "host/folder_lock.h"
#include "host/interrupt.h"
#include "system/process.h"

#define TEMPORARY_PREFIX ".ingot-"
/* No tool takes this for code or data. */
#define PLACEHOLDER "Ingot was stopped while it wrote this file: run the same command again.\n"

typedef struct {
    const char *path, *final_path;
    bool replaces; /* an earlier file, or its own placeholder */
} Staged;

typedef struct {
    Context *cx;
    const FileSet *sets;
    int count;
    Approval *approve;
    void *data;
    const struct Mapping *mark; /* later ones are of the files that were there before */
    FolderLock lock;
    Strings made_folders;
    LIST(Staged) files; /* in the order of their renaming */
    int next_number;
} Saving;

bool save_is_list(const FileSet *set, const OutputFile *file)
{
    return (set->kind == SAVES_CODE || set->kind == SAVES_TENSORS) &&
           file == &set->files[set->count - 1];
}

bool save_is_unchanged(Context *cx, const char *path, const OutputFile *file)
{
    Bytes rest = file_peek(cx, path, NULL);
    for (int i = 0; rest.data && i < file->parts.count; i++)
        for (Bytes part = file->parts.items[i]; part.size;) {
            Bytes piece = mapping_next_piece(cx, &part);
            if (piece.size > rest.size || memcmp(piece.data, rest.data, piece.size) != 0)
                return false;
            rest = (Bytes){rest.data + piece.size, rest.size - piece.size};
        }
    return rest.data && !rest.size;
}

bool save_is_placeholder(Bytes contents)
{
    return contents.size == strlen(PLACEHOLDER) &&
           memcmp(contents.data, PLACEHOLDER, contents.size) == 0;
}

static _Noreturn void refuse(Context *cx, const char *path, int error)
{
    fail(cx, STATUS_FAILED,
         "%s: error: cannot write there: %s\n  help: choose a folder that is writable and has room",
         printable(cx, path), strerror(error));
}

static void make_folder(Context *cx, Saving *saving, const char *folder)
{
    if (path_is_folder(folder))
        return;
    const char *parent = path_folder(cx, folder);
    if (strcmp(parent, folder) != 0)
        make_folder(cx, saving, parent);
    if (system_make_folder(folder, false)) {
        list_push(cx, &saving->made_folders, folder);
        return;
    }
    int error = errno == EEXIST ? ENOTDIR : errno;
    if (!path_is_folder(folder))
        refuse(cx, folder, error);
}

/* mkstemp would ignore the user's umask. */
static SystemFile open_temporary(Context *cx, Saving *saving, const char *folder, Staged file)
{
    for (;;) {
        const char *name = format(cx, TEMPORARY_PREFIX "%" PRId64 "-%d", system_process_number(),
                                  saving->next_number++);
        file.path = path_join(cx, folder, name);
        SystemFile opened = system_open(file.path, OPEN_NEW);
        if (opened != SYSTEM_NO_FILE) {
            list_push(cx, &saving->files, file);
            return opened;
        }
        if (errno != EEXIST)
            refuse(cx, folder, errno);
    }
}

static void stage(Context *cx, Saving *saving, const char *folder, const OutputFile *file,
                  bool has_placeholder)
{
    const char *path = path_join(cx, folder, file->name);
    /* Renaming would replace a device or a pipe. */
    FileKind kind = system_status(path).kind;
    bool replaces = kind != FILE_IS_ABSENT;
    if (replaces && kind != FILE_IS_PLAIN)
        refuse(cx, path, kind == FILE_IS_FOLDER ? EISDIR : EEXIST);
    if (strchr(file->name, '/')) {
        folder = path_folder(cx, path);
        make_folder(cx, saving, folder);
    }
    SystemFile opened =
        open_temporary(cx, saving, folder, (Staged){NULL, path, replaces || has_placeholder});
    int error = 0;
    for (int i = 0; i < file->parts.count && !error; i++) {
        Bytes part = file->parts.items[i];
        error = system_write(opened, part.data, part.size) ? 0 : errno;
    }
    if (!system_close(opened) && !error)
        error = errno;
    if (error)
        refuse(cx, path, error);
}

static void rename_files(Context *cx, const Saving *saving, bool replacements)
{
    for (int i = 0; i < saving->files.count; i++) {
        Staged *file = &saving->files.items[i];
        if (file->replaces != replacements)
            continue;
        if (!system_rename(file->path, file->final_path))
            refuse(cx, file->final_path, errno);
        if (!file->replaces)
            file->path = file->final_path;
    }
}

static bool changes_a_set(Context *cx, const FileSet *set)
{
    for (int i = 0; set->count > 1 && i < set->count; i++) {
        const char *path = path_join(cx, set->folder, set->files[i].name);
        if (path_exists(path) && !save_is_unchanged(cx, path, &set->files[i]))
            return true;
    }
    return false;
}

/* The main file is the first to go and the last to come. A list needs no placeholder, and comes
 * before its files, so that at any moment it shows the next writer whose they are. */
static void stage_set(Context *cx, Saving *saving, const FileSet *set)
{
    bool has_placeholders = saving->approve && changes_a_set(cx, set);
    for (int i = 0; has_placeholders && i < set->count; i++) {
        const OutputFile *file = &set->files[i];
        OutputFile placeholder = output_text_file(cx, file->name, PLACEHOLDER);
        if (!save_is_list(set, file) || !path_exists(path_join(cx, set->folder, file->name)))
            stage(cx, saving, set->folder, &placeholder, false);
    }
    for (int i = set->count - 1; i >= 0; i--)
        stage(cx, saving, set->folder, &set->files[i], has_placeholders);
}

static void remove_abandoned_temporaries(Context *cx, const char *folder)
{
    Strings names = folder_names(cx, folder);
    for (int i = 0; i < names.count; i++) {
        if (strncmp(names.items[i], TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) != 0)
            continue;
        char *end;
        int64_t process = strtoll(names.items[i] + strlen(TEMPORARY_PREFIX), &end, 10);
        if (*end == '-' && system_process_is_gone(process))
            system_remove_file(path_join(cx, folder, names.items[i]));
    }
}

/* A package's subfolder goes with its last file. */
static void remove_stale(Context *cx, const Saving *saving, Strings stale)
{
    const char *top = path_join(cx, saving->sets[0].folder, "");
    for (int i = 0; i < stale.count; i++) {
        if (!system_remove_file(stale.items[i]) && errno != ENOENT)
            refuse(cx, stale.items[i], errno);
        const char *folder = path_folder(cx, stale.items[i]);
        while (strncmp(folder, top, strlen(top)) == 0 && system_remove_folder(folder))
            folder = path_folder(cx, folder);
    }
}

static void stage_and_rename(Context *cx, void *data)
{
    Saving *saving = data;
    for (int i = 0; i < saving->count; i++)
        make_folder(cx, saving, saving->sets[i].folder);
    Strings stale = {0};
    if (saving->approve) {
        const char *folder = saving->sets[0].folder;
        if (!folder_lock(cx, folder, &saving->lock))
            refuse(cx, folder, errno);
        stale = saving->approve(cx, saving->data);
        remove_abandoned_temporaries(cx, folder);
    }
    for (int i = 0; i < saving->count; i++)
        stage_set(cx, saving, &saving->sets[i]);
    mapping_close_since(cx, saving->mark);
    /* Only a new name can need room on the disk, and only a new name can be taken back. */
    rename_files(cx, saving, false);
    remove_stale(cx, saving, stale);
    rename_files(cx, saving, true);
}

static void finish(void *data, bool failed)
{
    const Saving *saving = data;
    mapping_close_since(saving->cx, saving->mark);
    for (int i = 0; failed && i < saving->files.count; i++)
        system_remove_file(saving->files.items[i].path);
    folder_unlock(&saving->lock);
    for (int i = saving->made_folders.count - 1; failed && i >= 0; i--)
        system_remove_folder(saving->made_folders.items[i]);
}

void save_approved(Context *cx, const FileSet *sets, int count, Approval *approve, void *data)
{
    Saving saving = {cx, sets, count, approve, data, .mark = cx->mappings};
    interrupt_hold(cx, stage_and_rename, finish, &saving);
}

void save_files(Context *cx, const Destination *destinations, int count)
{
    FileSet *sets = NEW_ARRAY(cx, FileSet, count);
    for (int i = 0; i < count; i++) {
        const Destination *to = &destinations[i];
        sets[i] = (FileSet){.folder = to->folder, .files = to->files, .count = to->count};
    }
    save_approved(cx, sets, count, NULL, NULL);
}
