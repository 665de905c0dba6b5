/* Lets the writers of one folder take turns. */
#ifndef INGOT_HOST_FOLDER_LOCK_H
#define INGOT_HOST_FOLDER_LOCK_H

#include "base/context.h"
#include "system/file.h"

/* A zeroed one is not held. */
typedef struct {
    const char *path;
    SystemFile file;
} FolderLock;

/* Waits for the turn, unless an interrupt comes first. False, with errno set, if the folder cannot
 * be written to. The end of the process gives the turn up too. */
bool folder_lock(Context *cx, const char *folder, FolderLock *lock);
void folder_unlock(const FolderLock *lock);

#endif
