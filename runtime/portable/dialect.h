/* What other builds say with flags, for the compilers that do not get those. */
#pragma once

#ifdef _MSC_VER
#ifndef _UCRT_NOISY_NAN
#define _UCRT_NOISY_NAN /* without it, NAN is no constant in the Windows SDK 10.0.26100 */
#endif
#if !defined(__cplusplus) && (!defined(__STDC_VERSION__) || __STDC_VERSION__ < 199901L)
#define restrict __restrict
#endif
#endif

/* A product is rounded before it is added, so that results are the same on every processor. */
#if defined(_MSC_VER) && !defined(__clang__)
#pragma float_control(precise, on)
#pragma fp_contract(off)
#elif defined(__clang__) || !defined(__GNUC__)
#pragma STDC FP_CONTRACT OFF
#elif __GNUC__ >= 12 /* an older one would let this undo its flags */
#pragma GCC optimize("fp-contract=off")
#endif

/* Layers reuse the arena for values of different types. No access to it can be moved past this, so
 * a compiler that takes such values to lie apart does no harm. */
#if defined(__GNUC__) || defined(__clang__)
#define INGOT_FENCE(memory) __asm__ volatile("" : : "r"(memory) : "memory")
#else
static void ingot_may_touch(void *memory)
{
    (void)memory;
}

static void ingot_fence(void *memory)
{
    void (*volatile unknown)(void *memory) = ingot_may_touch;
    unknown(memory);
}

#define INGOT_FENCE(memory) ingot_fence(memory)
#endif
