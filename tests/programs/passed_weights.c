/* Runs net on zeros with weights that are damaged after their check, or cut short before a page
 * that cannot be read. Built with sanitizers, it shows that neither leads outside memory. */
#define _DEFAULT_SOURCE /* NOLINT: the C library's own switch */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <passed_weights-model.h>

enum { HEADER_BYTES = 64, ENDING_BYTES = 15, TRIES = 8 };

static void require(int holds, const char *what)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", what);
    exit(1);
}

static int run(void *arena, const void *weights)
{
    memset(net_input_0(arena), 0, NET_INPUT_0_COUNT * sizeof *net_input_0(arena));
    return net_run(arena, weights, net_input_0(arena), net_output_0(arena));
}

static void run_on_noise(void *arena, unsigned char *file)
{
    const void *checked;
    require(net_check_weights(file, NET_WEIGHTS_BYTES, &checked) == 0, "good weights are refused");
    uint32_t noise = 1;
    for (int i = 0; i < TRIES; i++) {
        for (size_t at = HEADER_BYTES; at < NET_WEIGHTS_BYTES - ENDING_BYTES; at++) {
            noise = noise * 1664525 + 1013904223;
            file[at] = (unsigned char)(i % 4 ? noise >> 24 : at % 4 ? 0 : noise >> 30);
        }
        require(run(arena, file) == NET_STATUS_WRONG_WEIGHTS, "noise is taken for weights");
        (void)run(arena, checked);
    }
}

/* As a mapping of a short file has it: zeros to the end of the page, and then a fault. */
static void run_on_short_file(void *arena, const unsigned char *file, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = NET_WEIGHTS_BYTES + page;
    unsigned char *mapped = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mprotect(mapped, bytes, PROT_READ | PROT_WRITE) == 0, "cannot map");
    memcpy(mapped, file, bytes);
    require(run(arena, mapped) == NET_STATUS_WRONG_WEIGHTS, "a short file is taken");
    munmap(mapped, whole);
}

int main(void)
{
    unsigned char *file = aligned_alloc(NET_WEIGHTS_ALIGN, NET_WEIGHTS_BYTES);
    void *arena = aligned_alloc(NET_ARENA_ALIGN, NET_ARENA_BYTES);
    require(fread(file, 1, NET_WEIGHTS_BYTES, stdin) == NET_WEIGHTS_BYTES, "cannot read");
    for (size_t bytes = 30; bytes < NET_WEIGHTS_BYTES - 1; bytes += 4096)
        run_on_short_file(arena, file, bytes);
    run_on_noise(arena, file);
    free(file);
    free(arena);
    return 0;
}
