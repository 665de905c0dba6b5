/* What boards/firmware.c needs of a Cortex-M, on QEMU's MPS2 and MPS3 boards. BOARD_COUNTERS and
 * BOARD_TICK_NS come from src/target/c/cortex_m/boards.c. */
#pragma once

BOARD_INLINE uint32_t board_call_host(uint32_t operation, const uint32_t *arguments)
{
    register uint32_t answer __asm__("r0") = operation;
    register const uint32_t *block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(answer) : "r"(block) : "memory");
    return answer;
}

BOARD_INLINE uint32_t board_fine_counter(void)
{
    return BOARD_REGISTER(BOARD_COUNTERS + 0x18);
}

/* In hundredths of a second. */
BOARD_INLINE uint32_t board_coarse_counter(void)
{
    return BOARD_REGISTER(BOARD_COUNTERS + 0x14);
}

/* Under -icount each takes 128 ns, which is several ticks, so rounding gives their exact number. */
BOARD_INLINE uint32_t board_instructions_in(uint32_t ticks)
{
    return ticks / 128 * BOARD_TICK_NS + (ticks % 128 * BOARD_TICK_NS + 64) / 128;
}

BOARD_INLINE uint32_t *board_stack_pointer(void)
{
    uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    return top;
}

BOARD_INLINE uint32_t board_fault_status(void)
{
    return BOARD_REGISTER(0xe000ed28);
}

BOARD_INLINE void board_prepare_core(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    BOARD_REGISTER(0xe000ed88) |= 0xfU << 20; /* CPACR: enables the FPU and Helium */
#elif !defined(__ARM_FEATURE_UNALIGNED)
    BOARD_REGISTER(0xe000ed14) |= 1U << 3; /* CCR: unaligned access faults, as on a Cortex-M0 */
#endif
    __asm__ volatile("dsb\n isb" : : : "memory");
}

/* The stack may be what failed, so the report is written from a fresh one. */
BOARD_CODE __attribute__((naked)) static void board_fault(void)
{
    __asm__(".syntax unified\n movs r0, #0\n ldr r0, [r0]\n mov sp, r0\n bl board_note_fault");
}

/* Faults that are not enabled become hard faults, so the table can end there. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} board_vectors = {board_stack + BOARD_STACK_WORDS, {board_start, board_fault, board_fault}};
