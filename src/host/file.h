/* Paths, and reading files. */
#ifndef INGOT_HOST_FILE_H
#define INGOT_HOST_FILE_H

#include <time.h>

#include "target/output.h"

/* What a context remembers of a file that it read. */
typedef struct FileRead {
    const char *path;
    int64_t device, inode;  /* which file it is, however its path is spelled */
    int64_t bytes, changed; /* its size, and its last change in nanoseconds */
    const char *real_path;  /* with `mapped`, for a file that results may still point into */
    Bytes mapped;
    const struct FileRead *earlier;
} FileRead;

const char *path_join(Context *cx, const char *folder, const char *name);
/* Everything before the last slash, or "." without one. On Windows a backslash is a slash too. */
const char *path_folder(Context *cx, const char *path);
/* Everything after the last slash. */
const char *path_name(const char *path);
/* Absolute and free of links, or NULL with errno set. */
const char *path_resolve(Context *cx, const char *path);
/* The same for its folder, if that exists. The last name stays, whether it is a link or absent. */
const char *path_settled(Context *cx, const char *path);
/* The same text for any two paths that name one place, whether or not a file is there. */
const char *path_identity(Context *cx, const char *path);
/* Whether it starts with a slash or a drive. */
bool path_has_root(const char *path);
/* Whether it has a root, or `..` in it. */
bool path_climbs_out(const char *path);
/* TMPDIR, or TEMP on Windows, if that is a folder, as an absolute path; otherwise /tmp. */
const char *path_for_temporaries(Context *cx);
bool path_exists(const char *path);
bool path_is_folder(const char *path);

/* The contents, which last as long as the context. A refusal names the file. */
Bytes file_read(Context *cx, const char *path);
/* The same for a file that is read in place for as long as the results last. */
Bytes file_read_watched(Context *cx, const char *path);
/* Refuses if a watched file that holds `part` has been overwritten; without a part, if any has. */
void file_require_unchanged(Context *cx, const Bytes *part);
void file_require_parts_unchanged(Context *cx, const OutputFile *files, int count);
/* Makes a file that another context read count as read by this one. */
void file_note_read(Context *cx, const FileRead *record);
/* The path of each file that has been read, latest first. */
Strings file_list_read(Context *cx);
/* The path by which the file at `path` has been read, or NULL. */
const char *file_read_as(Context *cx, const char *path);
/* The contents of a regular file, or no data. It does not count as read. `written` may be NULL.
 * Call mapping_close_since before the file is to be replaced. */
Bytes file_peek(Context *cx, const char *path, time_t *written);

/* The names in a folder, in no order. */
Strings folder_names(Context *cx, const char *folder);
/* The path of this name in the folder, with capitals or without; NULL if there is none. */
const char *folder_find(Context *cx, const char *folder, const char *name);
/* Makes a new folder in `parent` that only this user can enter. Its name starts with `prefix`. */
const char *folder_make_private(Context *cx, const char *parent, const char *prefix);
/* Removes a folder that we made, and all that is in it. */
void folder_remove(const char *path);

#endif
