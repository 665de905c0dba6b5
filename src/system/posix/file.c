#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static FileStatus status_from(const struct stat *status)
{
    FileKind kind = S_ISREG(status->st_mode)   ? FILE_IS_PLAIN
                    : S_ISDIR(status->st_mode) ? FILE_IS_FOLDER
                    : S_ISLNK(status->st_mode) ? FILE_IS_LINK
                                               : FILE_IS_OTHER;
    return (FileStatus){.kind = kind,
                        .device = (int64_t)status->st_dev,
                        .inode = (int64_t)status->st_ino,
                        .bytes = status->st_size,
                        .written = status->st_mtim.tv_sec,
                        .written_nanoseconds = (int32_t)status->st_mtim.tv_nsec};
}

FileStatus system_status(const char *path)
{
    struct stat status;
    return stat(path, &status) ? (FileStatus){.kind = FILE_IS_ABSENT} : status_from(&status);
}

FileStatus system_link_status(const char *path)
{
    struct stat status;
    return lstat(path, &status) ? (FileStatus){.kind = FILE_IS_ABSENT} : status_from(&status);
}

bool system_may_execute(const char *path)
{
    return access(path, X_OK) == 0 && system_status(path).kind != FILE_IS_FOLDER;
}

char *system_resolve(const char *path)
{
    return realpath(path, NULL);
}

SystemFile system_open(const char *path, OpenMode mode)
{
    static const int flags[] = {[OPEN_TO_READ] = O_RDONLY,
                                [OPEN_TO_WRITE] = O_WRONLY | O_CREAT,
                                [OPEN_NEW] = O_WRONLY | O_CREAT | O_EXCL};
    return open(path, flags[mode] | O_CLOEXEC, 0666);
}

SystemFile system_open_nameless(char *path)
{
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0 || unlink(path) == 0)
        return descriptor;
    close(descriptor);
    return SYSTEM_NO_FILE;
}

bool system_write(SystemFile file, const void *bytes, size_t size)
{
    enum { MOST_AT_ONCE = 1 << 30 }; /* macOS refuses 2 GiB */
    for (size_t done = 0; done < size;) {
        size_t piece = size - done < MOST_AT_ONCE ? size - done : MOST_AT_ONCE;
        ssize_t written = write((int)file, (const char *)bytes + done, piece);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool system_rewind(SystemFile file)
{
    return lseek((int)file, 0, SEEK_SET) == 0;
}

bool system_close(SystemFile file)
{
    return close((int)file) == 0;
}

const void *system_map(SystemFile file, size_t *size)
{
    struct stat status;
    if (fstat((int)file, &status))
        return NULL;
    *size = (size_t)status.st_size;
    if (!*size)
        return "";
    void *start = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, (int)file, 0);
    return start == MAP_FAILED ? NULL : start; /* NOLINT(performance-no-int-to-ptr) */
}

void system_unmap(const void *start, size_t size)
{
    if (size)
        munmap((void *)start, size);
}

/* posix_madvise would free nothing. */
void system_drop_pages(const void *start, size_t size)
{
    if (size)
        (void)madvise((void *)start, size, MADV_DONTNEED);
}

bool system_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool system_remove_file(const char *path)
{
    return unlink(path) == 0;
}

bool system_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

bool system_flush(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool flushed = fsync(descriptor) == 0;
    close(descriptor);
    return flushed;
}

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
    if (descriptor < 0 && errno == EACCES && access(path, F_OK) == 0)
        return open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    return descriptor;
}

SystemFile system_lock(const char *path)
{
    int descriptor = open_lock(path);
    if (descriptor < 0)
        return SYSTEM_NO_FILE;
    bool is_busy = flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (!is_busy && still_has_name(descriptor, path))
        return descriptor;
    close(descriptor);
    errno = EBUSY;
    return SYSTEM_NO_FILE;
}

void system_unlock(const char *path, SystemFile lock)
{
    unlink(path);
    close((int)lock);
}
