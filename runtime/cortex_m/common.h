/* On a microcontroller flash is scarce, so all layers share one copy of each kernel and pass it
 * their shape. Only the kernels and variants that a model uses are kept. */
#pragma once

#include "simd/compiler.h"

#ifdef INGOT_KERNEL_SECTION
#define KERNEL_PLACE __attribute__((section(INGOT_KERNEL_SECTION)))
#else
#define KERNEL_PLACE
#endif

#define MAYBE_UNUSED __attribute__((unused))

/* gcc would otherwise make a copy for each constant shape at -O3. */
#ifdef __clang__
#define SHARED static KERNEL_PLACE __attribute__((noinline, unused))
#else
#define SHARED static KERNEL_PLACE __attribute__((noinline, noclone, unused))
#endif

/* The inner loops need more registers than a build that keeps a frame pointer would give them. So
 * each is one statement that saves those of KEPT by itself, in an ordinary function, to which the
 * compiler may add a stack guard or a profiler's calls. None touches r9: a platform may reserve
 * that, and its interrupt handlers then rely on it at any instant. */
#define KEPT "r4-r8, r10, r11, lr"

#ifdef __ARM_FEATURE_MVE
#define NOT_KEPT "r12", "q0", "q1", "q2", "q3", "cc", "memory"
#else
#define NOT_KEPT "r12", "cc", "memory"
#endif

/* The job is in r0. The function is aligned because adr counts from a multiple of 4. */
#define ASSEMBLY(name, Job, text)                                            \
    SHARED __attribute__((aligned(4))) void name(const Job *job)             \
    {                                                                        \
        register const Job *first __asm__("r0") = job;                       \
        __asm__ volatile(text : "+r"(first) : : "r1", "r2", "r3", NOT_KEPT); \
    }

/* Under -mbranch-protection, a computed jump must land on this. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LANDING "bti\n"
#else
#define LANDING ""
#endif

/* A loop's body lies between the labels 2 and 3, and its first trip starts part of the way in. */
#define LOOP_BODY(times, step) "2: .rept " times "\n" LANDING step ".endr\n3:" LANDING

/* Leaves in `entry` the address from which `steps` of a body's 8 remain. */
/* clang-format off */
#define FIND_ENTRY(steps, entry, spare)                                                            \
    "adr.w " entry ", 3f\n"                                                                        \
    "adr.w " spare ", 2f\n"                                                                        \
    "sub " spare ", " spare ", " entry "\n"                                                        \
    "mul " spare ", " spare ", " steps "\n"                                                        \
    "add " entry ", " entry ", " spare ", asr #3\n"                                                \
    "orr " entry ", " entry ", #1\n"
/* clang-format on */

INLINE void clamp_one_by_one(int8_t *bytes, int low, int high, int count)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (int8_t)least(most(bytes[i], low), high);
}

/* The rows from `first` on that follow one another in a ring of `held`, up to `most_rows`. */
INLINE int rows_in_line(int first, int most_rows, int held)
{
    return least(most_rows, held - (int)((unsigned)first % (unsigned)held));
}

INLINE size_t ring_offset(int row, int held, int row_bytes)
{
    return (size_t)((unsigned)row % (unsigned)held) * (size_t)row_bytes;
}
