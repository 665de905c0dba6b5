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

/* The registers in which the cpuid instruction answers. */
enum { CPUID_EAX, CPUID_EBX, CPUID_ECX, CPUID_EDX };

/* In a virtual machine this can take microseconds, so __builtin_cpu_supports, which remembers its
 * answers, is used where it can be. */
static inline __attribute__((unused)) int cpuid_has(unsigned leaf, unsigned part, int word,
                                                    unsigned bits)
{
    unsigned words[4];
    __asm__ volatile("xchgq %%rbx, %%rsi\n\tcpuid\n\txchgq %%rbx, %%rsi"
                     : "=a"(words[CPUID_EAX]), "=S"(words[CPUID_EBX]), "=c"(words[CPUID_ECX]),
                       "=d"(words[CPUID_EDX])
                     : "0"(leaf), "2"(part));
    return (words[word] & bits) == bits;
}

/* Microsoft's libraries, which clang uses on Windows, lack what that builtin needs. */
#ifdef _MSC_VER
/* Whether the processor has FMA, and the system saves these sets of registers. */
static inline int system_saves(unsigned registers)
{
    const unsigned fma_and_xgetbv = 1U << 12 | 1U << 27;
    unsigned saved = 0;
    if (cpuid_has(1, 0, CPUID_ECX, fma_and_xgetbv))
        __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    return (saved & registers) == registers;
}
#endif
