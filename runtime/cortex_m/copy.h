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

/* One load and one store of several registers copy it. */
typedef struct __attribute__((may_alias)) {
    uint32_t words[LONG_RUN / 4];
} WordBlock;

SHARED void copy_long_run(void *to, const void *from, int bytes)
{
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        WordBlock *block = (WordBlock *)to, *end = block + (unsigned)bytes / LONG_RUN;
        const WordBlock *source = (const WordBlock *)from;
        do {
            *block++ = *source++;
            OPAQUE(block); /* or the loop would become a call of memcpy */
        } while (block != end);
        to = block;
        from = source;
        bytes &= LONG_RUN - 1;
    }
    if (bytes)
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
