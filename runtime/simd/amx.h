/* Intel's AMX: eight registers that each hold a matrix, called a tile, of up to 16 rows of 64
 * bytes.
 *
 *   amx_is_ready     asks Linux to let the process use them; until it agrees, they raise SIGILL
 *   amx_configure    gives the tiles of this thread their shapes, and clears them
 *   amx_release      undoes that, so that the thread is quick to switch again
 *   AMX_LOAD, AMX_STORE, AMX_ZERO
 *   AMX_DOT_BF16     sums[16][16] += inputs[16][32] * weights[16][16][2], flushing subnormals
 *   AMX_DOT_BYTES    sums[16][16] += unsigned inputs[16][64] * signed weights[16][16][4], exactly
 *
 * These are assembly because gcc 12's intrinsics do not declare the memory that they read. */
#pragma once

#include "simd/compiler.h"

typedef struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t bytes[16];
    uint8_t rows[16];
} AmxConfiguration;

#ifdef INGOT_STAND_IN
#include <amx_stand_in.h>
#else

#if !defined(__linux__) || !defined(__x86_64__)
#error "this code is for x86-amx, which needs 64-bit Linux"
#endif

/* Linux refuses where the processor has no tiles, too. Strict C does not declare syscall(). */
static inline int amx_is_ready(void)
{
    const long arch_prctl = 158, request_permission = 0x1023, tile_data = 18;
    long error;
    __asm__ volatile("syscall"
                     : "=a"(error)
                     : "0"(arch_prctl), "D"(request_permission), "S"(tile_data)
                     : "rcx", "r11", "memory");
    return error == 0;
}

INLINE void amx_configure(const AmxConfiguration *configuration)
{
    __asm__ volatile("ldtilecfg %0" : : "m"(*configuration));
}

INLINE void amx_release(void)
{
    __asm__ volatile("tilerelease");
}

/* A tile's number is a literal, or a macro for one. */
#define AMX_NAME(tile) "%%tmm" #tile
#define AMX_LOAD(tile, from, stride)                        \
    __asm__ volatile("tileloadd (%0,%1,1), " AMX_NAME(tile) \
                     :                                      \
                     : "r"(from), "r"((size_t)(stride))     \
                     : "memory")
#define AMX_STORE(tile, to, stride)                             \
    __asm__ volatile("tilestored " AMX_NAME(tile) ", (%0,%1,1)" \
                     :                                          \
                     : "r"(to), "r"((size_t)(stride))           \
                     : "memory")
#define AMX_ZERO(tile) __asm__ volatile("tilezero " AMX_NAME(tile) : :)
#define AMX_DOT_BF16(sums, inputs, weights) \
    __asm__ volatile("tdpbf16ps " AMX_NAME(weights) ", " AMX_NAME(inputs) ", " AMX_NAME(sums) : :)
#define AMX_DOT_BYTES(sums, inputs, weights) \
    __asm__ volatile("tdpbusd " AMX_NAME(weights) ", " AMX_NAME(inputs) ", " AMX_NAME(sums) : :)

#endif
