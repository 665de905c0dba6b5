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

/* Tells the assembler which kind of kernel follows. A general one leaves its sums to C. The others
 * round as Relay does (once), as ONNX does (float), or else as TensorFlow Lite does. */
/* clang-format off */
#define SET_IF_KIND(flag, kind)                                                                    \
    ".set .L" flag ", 0\n.ifc " flag "," kind "\n.set .L" flag ", 1\n.endif\n"

#define SET_KIND(kind)                                                                             \
    SET_IF_KIND("general", #kind) SET_IF_KIND("signed", #kind)                                     \
    SET_IF_KIND("once", #kind) SET_IF_KIND("float", #kind)

/* Rounds the doubled sum `x` as ONNX's float product does, with no FPU. r4 holds the multiplier, r5
 * half a step plus the zero point, and r6 the shift, with a mask of that many bits above its low
 * byte. A float's own rounding shows only if those bits are all 0. Then the product's low word says
 * how far it is from the tie. Within half of a float's last place, it goes to the even side. */
#define ROUND_AS_FLOAT(x, spare)                                                                   \
    "smmlar " spare ", " x ", r4, r5\n"                                                            \
    "tst r6, " spare ", lsl #8\n"                                                                  \
    "bne 8f\n"                                                                                     \
    "push {r0, r1}\n"                                                                              \
    "smmulr r0, " x ", r4\n"                                                                       \
    "mul " x ", " x ", r4\n"                                                                       \
    "asr r1, r0, r6\n"                                                                             \
    "cmp r0, #0\n it lt\n rsblt r0, r0, #0\n"                                                      \
    "clz r0, r0\n"                                                                                 \
    "rsb r0, r0, #39\n"                                                                            \
    "tst r1, #1\n"                                                                                 \
    "mov r1, #1\n"                                                                                 \
    "lsl r1, r1, r0\n"                                                                             \
    "ite eq\n addeq r1, #1\n rsbne r1, r1, #0\n"                                                   \
    "cmp " x ", r1\n it lt\n sublt " spare ", #1\n"                                                \
    "pop {r0, r1}\n"                                                                               \
    "8: asr " x ", " spare ", r6\n"
/* clang-format on */
