/* Calls a model's generated API for varying.py, with every argument in memory of exactly the size
 * that it is told. Each request is a command, and then the size and bytes of each argument. The
 * reply is the status, the failure's text, and the bytes of each argument again.
 *
 * varying-model.h defines ARGUMENTS, RUN and RESET. The first argument is the arena. */
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <varying-model.h>

enum { FENCE = 64, JUNK = 0xff, COMMAND_RESET = 1 };

static void require(int holds, const char *complaint)
{
    if (holds)
        return;
    (void)fputs(complaint, stderr);
    exit(1);
}

static void receive(void *data, size_t bytes)
{
    require(fread(data, 1, bytes, stdin) == bytes, "the request is cut short");
}

static void reply(const void *data, size_t bytes)
{
    require(fwrite(data, 1, bytes, stdout) == bytes, "cannot reply");
}

/* Junk reads as NaN, or as -1. */
static unsigned char *fenced(size_t bytes)
{
    void *memory = aligned_alloc(FENCE, (bytes / FENCE + 2) * FENCE);
    require(memory != NULL, "out of memory");
    memset(memory, JUNK, bytes + FENCE);
    ASAN_POISON_MEMORY_REGION((unsigned char *)memory + bytes, FENCE);
    return memory;
}

static void release(unsigned char *memory, size_t bytes)
{
    ASAN_UNPOISON_MEMORY_REGION(memory + bytes, FENCE);
    for (size_t i = 0; i < FENCE; i++)
        require(memory[bytes + i] == JUNK, "the run wrote past its memory");
    free(memory);
}

static void serve(int64_t command)
{
    void *at[ARGUMENTS] = {fenced(NET_ARENA_BYTES)};
    size_t bytes[ARGUMENTS] = {NET_ARENA_BYTES};
    for (int i = 1; i < ARGUMENTS; i++) {
        receive(&bytes[i], sizeof bytes[i]);
        at[i] = fenced(bytes[i]);
        receive(at[i], bytes[i]);
    }
    int64_t status = command == COMMAND_RESET ? (RESET, 0) : RUN;
    const char *failure = status ? net_failure(at[0]) : "";
    const int64_t head[] = {status, (int64_t)strlen(failure)};
    reply(head, sizeof head);
    reply(failure, strlen(failure));
    for (int i = 0; i < ARGUMENTS; i++) {
        reply(at[i], i ? bytes[i] : 0);
        release(at[i], bytes[i]);
    }
    require(fflush(stdout) == 0, "cannot reply");
}

int main(void)
{
    for (int64_t command; fread(&command, sizeof command, 1, stdin) == 1;)
        serve(command);
    return 0;
}
