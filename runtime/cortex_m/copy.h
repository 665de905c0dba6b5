/* A C compiler would turn a loop that only copies into a call of memcpy. Unless all is whole words,
 * newlib's makes unaligned accesses, which fault in Device memory. */
#pragma once

#include "cortex_m/common.h"
#include "simd/isa.h"

#ifdef HELIUM_KERNELS

/* Vectors of bytes beat memcpy at any length and address. */
INLINE void copy_memory(void *to, const void *from, int bytes)
{
    copy_bytes((int8_t *)to, (const int8_t *)from, bytes);
}

#else

enum { LONG_RUN = 16 };

SHARED void copy_long_run(void *to, const void *from, int bytes)
{
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        int in_words = bytes & -4;
        memcpy(to, from, (size_t)in_words);
        to = (int8_t *)to + in_words;
        from = (const int8_t *)from + in_words;
        bytes -= in_words;
    }
    copy_bytes((int8_t *)to, (const int8_t *)from, bytes);
}

INLINE void copy_memory(void *to, const void *from, int bytes)
{
    if (bytes < LONG_RUN)
        copy_bytes((int8_t *)to, (const int8_t *)from, bytes);
    else
        copy_long_run(to, from, bytes);
}

#endif
