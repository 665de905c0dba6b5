/* The lock is a hidden file that exists only while it is held. Locking the folder itself would not
 * work on NFS, and would wait for ever under a user's own `flock DIR ingot ...`. */
#include "host/folder_lock.h"

#include <errno.h>

#include "host/file.h"
#include "system/process.h"
#include "system/thread.h"

bool folder_lock(Context *cx, const char *folder, FolderLock *lock)
{
    enum { PAUSE_US = 2000 };
    const char *path = path_join(cx, folder, ".ingot-lock");
    for (;;) {
        SystemFile file = system_lock(path);
        if (file != SYSTEM_NO_FILE) {
            *lock = (FolderLock){path, file};
            return true;
        }
        if (errno != EBUSY)
            return false;
        if (system_waiting_interrupt())
            fail(cx, STATUS_FAILED, "error: interrupted");
        system_sleep(PAUSE_US);
    }
}

void folder_unlock(const FolderLock *lock)
{
    if (lock->path)
        system_unlock(lock->path, lock->file);
}
