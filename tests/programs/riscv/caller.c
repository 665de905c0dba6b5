/* A user's program on picolibc, which calls the model `net` with its tensors at each of a word's
 * four bytes in turn. "case.h" gives the inputs and the oracle's answers.
 *
 * The status is 0 if all is well, 1 for a wrong answer and 2 for a failed self-test. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const uint8_t *bytes;
    size_t count;
    int is_output;
} Tensor;

#include "case.h"

enum { TENSORS = sizeof tensors / sizeof *tensors };

static _Alignas(NET_ARENA_ALIGN) uint8_t arena[NET_ARENA_BYTES];
static uint32_t room[TENSORS][LARGEST_TENSOR / 4 + 2];

static void check_run(int shift)
{
    void *places[TENSORS];
    for (int i = 0; i < TENSORS; i++) {
        uint8_t *place = places[i] = (uint8_t *)room[i] + shift;
        for (size_t at = 0; at < tensors[i].count; at++)
            place[at] = tensors[i].is_output ? ~tensors[i].bytes[at] : tensors[i].bytes[at];
    }
    if (RUN(arena, places) != 0)
        exit(1);
    for (int i = 0; i < TENSORS; i++)
        for (size_t at = 0; at < tensors[i].count; at++)
            if (((uint8_t *)places[i])[at] != tensors[i].bytes[at])
                exit(1);
}

#ifdef INGOT_PROFILE
static uint32_t count_cycles(void)
{
    uint32_t cycles;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycles));
    return cycles;
}

static void write_line(const char *line)
{
    puts(line);
}
#endif

int main(void)
{
#ifdef __riscv_vector
    /* Turns the vector unit on, and leaves it rounding in a way that no kernel wants. */
    __asm__ volatile("csrs mstatus, %0\n csrwi vxrm, 2" : : "r"(1 << 9));
#endif
    for (int shift = 0; shift < 4; shift++)
        check_run(shift);
#ifdef INGOT_PROFILE
    net_profile(arena, 1, count_cycles, write_line);
    if (net_self_test(arena) != 0)
        exit(2);
#endif
    exit(0);
}
