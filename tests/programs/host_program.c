/* A program with a life of its own, as Python is, that uses the library from several threads at
 * once and must find its state unchanged. usage: host_program STACK_KIB PATH...
 *
 * Each path gets a thread, which verifies a case's folder or compiles a model to NUMBER/, and
 * prints its status and any message. */
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ingot.h"

#define CHECK(condition) check(condition, __LINE__)

enum { MAX_THREADS = 10, SIGNALS = 32, DESCRIPTORS = 256, CHILD_STATUS = 42 };

static void check(int holds, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "the check on line %d failed\n", line);
    abort();
}

typedef struct {
    void (*handlers[SIGNALS])(int);
    int blocked[SIGNALS], pending[SIGNALS], rounding;
    locale_t locale;
} ThreadState;

static void note_thread(ThreadState *state)
{
    sigset_t blocked, pending;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        state->handlers[number] = action.sa_handler;
        state->blocked[number] = sigismember(&blocked, number);
        state->pending[number] = sigismember(&pending, number);
    }
    state->rounding = fegetround();
    state->locale = uselocale((locale_t)0);
}

static void require_thread_unchanged(const ThreadState *before)
{
    ThreadState now;
    note_thread(&now);
    for (int number = 1; number < SIGNALS; number++)
        CHECK(now.handlers[number] == before->handlers[number] &&
              now.blocked[number] == before->blocked[number] &&
              now.pending[number] == before->pending[number]);
    CHECK(now.rounding == before->rounding && now.locale == before->locale);
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

typedef struct {
    pthread_t thread;
    const char *path;
    Ingot *ingot;
    IngotStatus status;
    char folder[2];
} Job;

static void *work(void *data)
{
    Job *job = data;
    ThreadState before;
    note_thread(&before);
    struct stat status;
    CHECK(stat(job->path, &status) == 0);
    CHECK(ingot_set_option(job->ingot, "target", "c") == INGOT_OK);
    CHECK(ingot_set_model_file(job->ingot, job->path) == INGOT_OK);
    if (S_ISDIR(status.st_mode))
        job->status = ingot_verify(job->ingot, job->path);
    else if ((job->status = ingot_compile(job->ingot)) == INGOT_OK)
        job->status = ingot_write_files(job->ingot, job->folder);
    require_thread_unchanged(&before);
    return NULL;
}

static void on_signal(int number)
{
    (void)number;
}

/* Threads inherit the mask and the rounding mode. Returns a child that has yet to be waited for. */
static pid_t have_habits(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(CHILD_STATUS);
    sigset_t hangup;
    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &hangup, NULL);
    kill(getpid(), SIGHUP);
    CHECK(signal(SIGINT, on_signal) != SIG_ERR && signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    CHECK(fesetround(FE_UPWARD) == 0);
    return child;
}

int main(int count, char **words)
{
    CHECK(count > 2 && count - 2 <= MAX_THREADS);
    pid_t child = have_habits();
    int descriptors = count_descriptors(), status = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, strtoul(words[1], NULL, 10) << 10) == 0);
    Job jobs[MAX_THREADS];
    for (int i = 0; i < count - 2; i++) {
        jobs[i] = (Job){.path = words[i + 2], .folder = {(char)('0' + i)}, .ingot = ingot_new()};
        CHECK(pthread_create(&jobs[i].thread, &attributes, work, &jobs[i]) == 0);
    }
    for (int i = 0; i < count - 2; i++)
        pthread_join(jobs[i].thread, NULL);
    CHECK(count_descriptors() == descriptors);
    CHECK(wait(&status) == child && WEXITSTATUS(status) == CHILD_STATUS && wait(&status) < 0);
    for (int i = 0; i < count - 2; i++) {
        printf("%d %s\n", jobs[i].status, ingot_error(jobs[i].ingot));
        ingot_free(jobs[i].ingot);
    }
    return 0;
}
