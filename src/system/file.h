/* Files and folders. */
#ifndef INGOT_SYSTEM_FILE_H
#define INGOT_SYSTEM_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* An open file. No child inherits it. */
typedef intptr_t SystemFile;
enum { SYSTEM_NO_FILE = -1 };

typedef enum {
    FILE_IS_ABSENT,
    FILE_IS_PLAIN,
    FILE_IS_FOLDER,
    FILE_IS_LINK,
    FILE_IS_OTHER
} FileKind;

typedef struct {
    FileKind kind;         /* if it is absent, errno says why */
    int64_t device, inode; /* which file it is, however its path is spelled */
    int64_t bytes;
    time_t written;
    int32_t written_nanoseconds;
} FileStatus;

FileStatus system_status(const char *path);
/* The same, but of a link itself and not of what it leads to. */
FileStatus system_link_status(const char *path);
bool system_may_execute(const char *path);
/* Absolute, free of links, and with slashes. The caller frees it. */
char *system_resolve(const char *path);

typedef enum {
    OPEN_TO_READ,
    OPEN_TO_WRITE, /* makes the file if there is none, and keeps what it holds */
    OPEN_NEW,      /* fails with EEXIST if the name is taken */
} OpenMode;

SystemFile system_open(const char *path, OpenMode mode);
/* A file to write and read, which is gone once it is closed. Replaces the XXXXXX that ends `path`.
 */
SystemFile system_open_nameless(char *path);
bool system_write(SystemFile file, const void *bytes, size_t size);
bool system_rewind(SystemFile file);
bool system_close(SystemFile file);

/* All of the file, to read in place, also after it is closed. Windows lets nobody replace or remove
 * the file meanwhile. */
const void *system_map(SystemFile file, size_t *size);
void system_unmap(const void *start, size_t size);
/* Gives the memory of a mapping back. Its pages return if they are read again. */
void system_drop_pages(const void *start, size_t size);

/* Replaces what has the new name, in one step. */
bool system_rename(const char *from, const char *to);
bool system_remove_file(const char *path);
bool system_touch(const char *path);
bool system_flush(const char *path);

/* Makes and locks a file, until system_unlock or the end of the process. EBUSY means to try again.
 */
SystemFile system_lock(const char *path);
/* Removes the file too. */
void system_unlock(const char *path, SystemFile lock);

/* A private folder is one that only this user can enter. */
bool system_make_folder(const char *path, bool is_private);
/* A private one, with a new name. Replaces the XXXXXX that ends `path`. */
bool system_make_unique_folder(char *path);
/* Makes a folder private. False if it is not ours to write to, or if others could write to it. */
bool system_claim_folder(const char *path);
/* Only an empty one. */
bool system_remove_folder(const char *path);
/* The names in a folder but for . and .., in no order, and then NULL. The caller frees them with
 * system_free_names. A folder that cannot be read gives NULL. */
char **system_list_folder(const char *path);
void system_free_names(char **names);

#endif
