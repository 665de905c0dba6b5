/* What the assembly of the DSP and Helium kernels shares. */
#pragma once

#include "portable/shared.h"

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
