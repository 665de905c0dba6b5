/* Preloaded, this strikes at the call to write or rename whose number is in FAULT_AT. It sends the
 * signal in FAULT_SIGNAL, or without one has the disk be full from then on. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool disk_is_full(void)
{
    static long calls;
    long at = setting("FAULT_AT"), number = setting("FAULT_SIGNAL");
    if (++calls == at && number)
        kill(getpid(), (int)number);
    errno = ENOSPC;
    return calls >= at && !number;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int descriptor, const void *bytes, size_t size)
{
    return disk_is_full() ? -1 : writev(descriptor, &(struct iovec){(void *)bytes, size}, 1);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int rename(const char *from, const char *to)
{
    bool is_new = access(to, F_OK) != 0;
    return disk_is_full() && is_new ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
