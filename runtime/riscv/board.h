/* What boards/firmware.c needs of a RISC-V core, on QEMU's `virt` machine. */
#pragma once

/* These are csrr, csrw and csrs. Under their own names they would need Zicsr in -march, which older
 * compilers do not know. A register's number is given as a signed 12-bit value. */
#define BOARD_READ_CSR(number, value) \
    __asm__ volatile(".insn i 0x73, 2, %0, zero, %1" : "=r"(value) : "i"(number))
#define BOARD_WRITE_CSR(number, value) \
    __asm__ volatile(".insn i 0x73, 1, zero, %0, %1" : : "r"(value), "i"(number) : "memory")
#define BOARD_SET_CSR(number, bits) \
    __asm__ volatile(".insn i 0x73, 2, zero, %0, %1" : : "r"(bits), "i"(number) : "memory")

enum {
    BOARD_MSTATUS = 0x300,
    BOARD_MTVEC = 0x305,
    BOARD_MCAUSE = 0x342,
    BOARD_MINSTRET = 0xb02 - 0x1000,
    BOARD_MTIME = 0x0200bff8,
};

/* The host knows the request by the two instructions around the breakpoint, in the same page. */
BOARD_INLINE uint32_t board_call_host(uint32_t operation, const uint32_t *arguments)
{
    register uint32_t answer __asm__("a0") = operation;
    register const uint32_t *block __asm__("a1") = arguments;
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli zero, zero, 0x1f\n ebreak\n srai zero, zero, 7\n .option pop"
                     : "+r"(answer)
                     : "r"(block)
                     : "memory");
    return answer;
}

BOARD_INLINE uint32_t board_fine_counter(void)
{
    uint32_t count;
    BOARD_READ_CSR(BOARD_MINSTRET, count);
    return count;
}

BOARD_INLINE uint32_t board_coarse_counter(void)
{
    return BOARD_REGISTER(BOARD_MTIME);
}

BOARD_INLINE uint32_t board_instructions_in(uint32_t ticks)
{
    return ticks;
}

BOARD_INLINE uint32_t *board_stack_pointer(void)
{
    uint32_t *top;
    __asm__ volatile("mv %0, sp" : "=r"(top));
    return top;
}

BOARD_INLINE uint32_t board_fault_status(void)
{
    uint32_t cause;
    BOARD_READ_CSR(BOARD_MCAUSE, cause);
    return cause;
}

__attribute__((used)) uint32_t *board_stack_top = board_stack + BOARD_STACK_WORDS;

/* The core starts at the first of these. The stack may be what failed, so a fault gets a fresh one.
 * picolibc keeps errno where tp points. */
__attribute__((used)) uint32_t board_thread_data[16];
void board_fault(void);
__asm__(".pushsection .vectors, \"ax\"\n"
        "la tp, board_thread_data\n lw sp, board_stack_top\n tail board_start\n"
        ".balign 4\n .globl board_fault\n"
        "board_fault: lw sp, board_stack_top\n tail board_note_fault\n"
        ".popsection");

/* A unit that the code was not built for stays off, so that any use of it faults. */
BOARD_INLINE void board_prepare_core(void)
{
    BOARD_WRITE_CSR(BOARD_MTVEC, board_fault);
#ifdef __riscv_vector
    BOARD_SET_CSR(BOARD_MSTATUS, 1U << 9);
#endif
#ifdef __riscv_flen
    BOARD_SET_CSR(BOARD_MSTATUS, 1U << 13);
#endif
}
