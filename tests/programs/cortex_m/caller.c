/* Firmware that calls the model `net` as a demanding platform would: unaligned accesses fault, r9
 * holds the base of its data, and the caller's tensors lie at each place in a word that suits them.
 * It also has what instrumented code calls. "case.h" gives the inputs and the oracle's answers.
 *
 * The status is 0 if all is well, 1 for a wrong answer, 2 for a fault and 3 for a smashed stack. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const volatile uint8_t *bytes;
    size_t count;
    int is_output;
} Tensor;

#include "case.h"

enum { TENSORS = sizeof tensors / sizeof *tensors, STACK_WORDS = 4096 };

static uint64_t stack[STACK_WORDS];
static _Alignas(NET_ARENA_ALIGN) uint8_t arena[NET_ARENA_BYTES];
static uint32_t room[TENSORS][LARGEST_TENSOR / 4 + 2];

__attribute__((noreturn)) static void stop(uint32_t status)
{
    enum { EXIT = 0x20, APPLICATION_EXIT = 0x20026 };
    uint32_t arguments[] = {APPLICATION_EXIT, status};
    for (;;)
        __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab"
                         :
                         : "i"(EXIT), "r"(arguments)
                         : "r0", "r1", "memory");
}

static void check_run(int shift)
{
    void *places[TENSORS];
    for (int i = 0; i < TENSORS; i++) {
        uint8_t *place = places[i] = (uint8_t *)room[i] + shift;
        for (size_t at = 0; at < tensors[i].count; at++)
            place[at] = tensors[i].is_output ? ~tensors[i].bytes[at] : tensors[i].bytes[at];
    }
    if (RUN(arena, places) != 0)
        stop(1);
    for (int i = 0; i < TENSORS; i++)
        for (size_t at = 0; at < tensors[i].count; at++)
            if (((uint8_t *)places[i])[at] != tensors[i].bytes[at])
                stop(1);
}

extern volatile uint32_t configuration_and_control, coprocessor_access;
extern char data_base[];

static void start(void)
{
    coprocessor_access |= 0xfU << 20;
    configuration_and_control |= 1U << 3; /* UNALIGN_TRP */
    __asm__ volatile("dsb\n isb\n mov r9, %0" : : "r"(data_base) : "memory");
    for (int shift = 0; shift < 4; shift += LARGEST_ELEMENT)
        check_run(shift);
    stop(0);
}

static void fault(void)
{
    stop(2);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint64_t *stack;
    void (*handlers[3])(void);
} vectors = {stack + STACK_WORDS, {start, fault, fault}};

uint32_t stack_guard __asm__("__stack_chk_guard") = 0x5eed5eed;

void stack_is_smashed(void) __asm__("__stack_chk_fail");
__attribute__((used)) void stack_is_smashed(void)
{
    stop(3);
}

/* A profiler may use every register that a call can change. */
__asm__(".syntax unified\n.text\n"
        ".irp name, __cyg_profile_func_enter, __cyg_profile_func_exit, __gcov_init, __gcov_exit, "
        "__gcov_merge_add, __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n"
        ".globl \\name\n.thumb_func\n\\name:\n"
        "mov r0, #-1\n mov r1, r0\n mov r2, r0\n mov r3, r0\n mov r12, r0\n bx lr\n"
        ".endr\n"
        ".globl __gnu_mcount_nc\n.thumb_func\n__gnu_mcount_nc:\n"
        "mov r12, lr\n pop {lr}\n bx r12");
