/* The lock is a hidden file that exists only while it is held. Locking the folder itself would not
 * work on NFS, and would wait for ever under a user's own `flock DIR ingot ...`. */
#include "host/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "host/file.h"
#include "host/interrupt.h"

/* The last holder removes the file, so a lock on that one guards nothing. */
static bool still_has_name(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* In a shared folder the file may be another user's, and then reading it must do. */
static int open_lock(const char *path)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EACCES && path_exists(path))
        return open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    return descriptor;
}

bool folder_lock(Context *cx, const char *folder, FolderLock *lock)
{
    static const struct timespec pause = {.tv_nsec = 2000000};
    const char *path = path_join(cx, folder, ".ingot-lock");
    for (;;) {
        int descriptor = open_lock(path);
        if (descriptor < 0)
            return false;
        bool is_busy = flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
        if (!is_busy && still_has_name(descriptor, path)) {
            *lock = (FolderLock){path, descriptor};
            return true;
        }
        close(descriptor);
        if (interrupt_waiting())
            fail(cx, STATUS_FAILED, "error: interrupted");
        nanosleep(&pause, NULL);
    }
}

void folder_unlock(const FolderLock *lock)
{
    if (!lock->path)
        return;
    unlink(lock->path);
    close(lock->descriptor);
}
