/* Writes a set of files so that a failure leaves what was there before untouched. What goes to a
 * folder of the user's goes through host/guard.h. */
#ifndef INGOT_HOST_SAVE_H
#define INGOT_HOST_SAVE_H

#include "target/output.h"

typedef enum {
    SAVES_OUTPUTS,
    SAVES_CODE,    /* the last file is the report, which lists the others */
    SAVES_TENSORS, /* the last file is the index, which lists the others */
    SAVES_CHECKPOINT,
    SAVES_PAGE,
    SAVES_DEPFILE,
    SAVES_WAVEFORM,
} SaveKind;

typedef struct {
    const char *folder;
    const OutputFile *files;
    int count;
    SaveKind kind;
} FileSet;

typedef struct {
    const char *folder;
    const OutputFile *files;
    int count;
} Destination;

/* For a folder of our own. Makes any folder that is missing, and removes it again on failure. */
void save_files(Context *cx, const Destination *destinations, int count);

/* Refuses, or returns the paths of the files that are to go. */
typedef Strings Approval(Context *cx, void *data);
/* The same for a folder that others may use. `approve` runs once it is this writer's turn. */
void save_approved(Context *cx, const FileSet *sets, int count, Approval *approve, void *data);

/* Whether this is the set's report or index. */
bool save_is_list(const FileSet *set, const OutputFile *file);
/* Whether the file at `path` already has these contents. */
bool save_is_unchanged(Context *cx, const char *path, const OutputFile *file);
/* Whether a writer that was killed left this in the place of a file. */
bool save_is_placeholder(Bytes contents);

#endif
