/* Every file is first written under a temporary name in its own folder. Only when all are whole do
 * they take their real names. */
#include "host/save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "host/file.h"
#include "host/interrupt.h"

typedef struct {
    const char *path, *final_path;
    bool replaces; /* an earlier file */
} Staged;

typedef struct {
    const Destination *destinations;
    int count;
    Strings made_folders;
    LIST(Staged) files;
    int next_number;
} Saving;

bool save_bytes(int descriptor, Bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(descriptor, bytes.data + done, bytes.size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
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
    if (mkdir(folder, 0777) == 0) {
        list_push(cx, &saving->made_folders, folder);
        return;
    }
    int error = errno == EEXIST ? ENOTDIR : errno;
    if (!path_is_folder(folder))
        refuse(cx, folder, error);
}

/* mkstemp would ignore the user's umask. */
static int open_temporary(Context *cx, Saving *saving, const char *folder, Staged file)
{
    for (;;) {
        const char *name = format(cx, ".ingot-%ld-%d", (long)getpid(), saving->next_number++);
        file.path = path_join(cx, folder, name);
        int descriptor = open(file.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            list_push(cx, &saving->files, file);
            return descriptor;
        }
        if (errno != EEXIST)
            refuse(cx, folder, errno);
    }
}

static void stage(Context *cx, Saving *saving, const char *folder, const OutputFile *file)
{
    const char *path = path_join(cx, folder, file->name);
    /* Renaming would replace a device or a pipe. */
    struct stat status;
    bool replaces = stat(path, &status) == 0;
    if (replaces && !S_ISREG(status.st_mode))
        refuse(cx, path, S_ISDIR(status.st_mode) ? EISDIR : EEXIST);
    if (strchr(file->name, '/')) {
        folder = path_folder(cx, path);
        make_folder(cx, saving, folder);
    }
    int descriptor = open_temporary(cx, saving, folder, (Staged){NULL, path, replaces}), error = 0;
    for (int i = 0; i < file->parts.count && !error; i++)
        error = save_bytes(descriptor, file->parts.items[i]) ? 0 : errno;
    if (close(descriptor) && !error)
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
        if (rename(file->path, file->final_path))
            refuse(cx, file->final_path, errno);
        if (!file->replaces)
            file->path = file->final_path;
    }
}

static void stage_and_rename(Context *cx, void *data)
{
    Saving *saving = data;
    for (int i = 0; i < saving->count; i++) {
        const Destination *destination = &saving->destinations[i];
        make_folder(cx, saving, destination->folder);
        for (int j = 0; j < destination->count; j++)
            stage(cx, saving, destination->folder, &destination->files[j]);
    }
    /* Only a new name can need room on the disk, and only a new name can be taken back. */
    rename_files(cx, saving, false);
    rename_files(cx, saving, true);
}

static void undo_failure(void *data, bool failed)
{
    const Saving *saving = data;
    if (!failed)
        return;
    for (int i = 0; i < saving->files.count; i++)
        unlink(saving->files.items[i].path);
    for (int i = saving->made_folders.count - 1; i >= 0; i--)
        rmdir(saving->made_folders.items[i]);
}

void save_files(Context *cx, const Destination *destinations, int count)
{
    Saving saving = {.destinations = destinations, .count = count};
    interrupt_hold(cx, stage_and_rename, undo_failure, &saving);
}
