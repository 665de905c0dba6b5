/* What all code for x86 needs. */
#pragma once

#include "processor/instructions.h"

#if !defined(__x86_64__) || !defined(__GNUC__) && !defined(__clang__)
#error "this code is for x86-64: build it with gcc or clang for that processor"
#endif

/* gcc takes Windows' stack for better aligned than it is (GCC bug 54412), and only some builds of
 * it are patched. So each aligned move is assembled as an unaligned one, which is as quick. */
#if defined(_WIN64) && !defined(__clang__)
__asm__(".ifndef .Lingot_unaligned\n.set .Lingot_unaligned, 1\n"
        ".macro vmovaps operands:vararg\nvmovups \\operands\n.endm\n"
        ".macro vmovapd operands:vararg\nvmovupd \\operands\n.endm\n"
        ".macro vmovdqa operands:vararg\nvmovdqu \\operands\n.endm\n"
        ".macro vmovdqa32 operands:vararg\nvmovdqu32 \\operands\n.endm\n"
        ".macro vmovdqa64 operands:vararg\nvmovdqu64 \\operands\n.endm\n"
        ".endif");
#endif

/* The compiler's library remembers what the processor has. That of zig does not, and so denies even
 * SSE2; clang has none beside Microsoft's. Then each run asks the processor itself, which can take
 * some microseconds in a virtual machine. */
#ifdef _MSC_VER
#define IS_KNOWN(feature) 0
#else
#define IS_KNOWN(feature) (__builtin_cpu_init(), __builtin_cpu_supports(feature))
#endif

typedef struct {
    unsigned eax, ebx, ecx, edx;
} Cpuid;

static inline Cpuid ask_processor(unsigned leaf, unsigned part)
{
    Cpuid answer;
    __asm__ volatile("xchgq %%rbx, %%rsi\n\tcpuid\n\txchgq %%rbx, %%rsi"
                     : "=a"(answer.eax), "=S"(answer.ebx), "=c"(answer.ecx), "=d"(answer.edx)
                     : "0"(leaf), "2"(part));
    return answer;
}

/* Whether the processor has FMA, and the system saves these sets of registers. */
static inline __attribute__((unused)) int system_saves(unsigned registers)
{
    const unsigned fma_and_xgetbv = 1U << 12 | 1U << 27;
    unsigned saved = 0;
    if ((ask_processor(1, 0).ecx & fma_and_xgetbv) == fma_and_xgetbv)
        __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    return (saved & registers) == registers;
}
