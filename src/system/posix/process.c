#include "system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
/* macOS 26 has a new name for the call that sets a child's folder, and earlier ones lack it. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

char *system_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? strdup(value) : NULL;
}

int64_t system_process_number(void)
{
    return getpid();
}

bool system_process_is_gone(int64_t number)
{
    return number > 0 && number == (pid_t)number && kill((pid_t)number, 0) && errno == ESRCH;
}

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 29

/* The wheel's posix_spawn cannot set a child's folder, so this does what that does. Until it
 * executes, the child shares our memory. So it can leave its error there, and none of the program's
 * signal handlers may run in it. */
static _Noreturn void become_child(const Launch *launch, volatile int *error)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    bool is_ready = !launch->folder || chdir(launch->folder) == 0;
    for (int i = 0; i < STREAM_COUNT && is_ready; i++) {
        int stream = (int)launch->streams[i];
        is_ready = (stream == i ? fcntl(i, F_SETFD, 0) : dup2(stream, i)) >= 0;
    }
    sigset_t none;
    sigemptyset(&none);
    if (is_ready && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(launch->words[0], (char *const *)launch->words, environ);
    *error = errno;
    _exit(EXIT_FAILURE);
}

static int spawn(const Launch *launch, pid_t *process)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    volatile int error = 0;
    pid_t child = vfork();
    if (child == 0)
        become_child(launch, &error);
    if (child < 0)
        error = errno;
    else if (error)
        waitpid(child, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *process = child;
    return error;
}

#else

/* The child does not inherit the signals that we hold. */
static int spawn_with(const Launch *launch, const posix_spawn_file_actions_t *actions,
                      pid_t *process)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error)
        return error;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    error = posix_spawn(process, launch->words[0], actions, &attributes,
                        (char *const *)launch->words, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int spawn(const Launch *launch, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int i = 0; i < STREAM_COUNT && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, (int)launch->streams[i], i);
    if (launch->folder && !error)
        error = posix_spawn_file_actions_addchdir_np(&actions, launch->folder);
    if (!error)
        error = spawn_with(launch, &actions, process);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

#endif

int system_start(const Launch *launch, SystemChild *child)
{
    pid_t process = 0;
    int error = spawn(launch, &process);
    *child = (SystemChild){.process = process};
    return error;
}

int system_collect(SystemChild *child)
{
    int status = 0;
    pid_t ended = waitpid((pid_t)child->process, &status, WNOHANG);
    if (ended <= 0)
        return ended ? errno : EAGAIN;
    if (WIFSIGNALED(status))
        child->crash = strsignal(WTERMSIG(status));
    else
        child->status = WEXITSTATUS(status);
    return 0;
}

void system_stop(const SystemChild *child, bool by_force)
{
    kill((pid_t)child->process, by_force ? SIGKILL : SIGTERM);
}
