/* Reads memory as fast as one core can. Which number of streams is best depends on the machine. */
#include "simd/vector.h"

enum { LINE = 64, AHEAD = 1024 };
enum { NONE, FAR, NEAR }; /* the cache that prefetches fill */

INLINE int read_streams(const uint8_t *from, size_t bytes, int streams, int prefetches)
{
    const size_t part = bytes / (size_t)streams / LINE * LINE;
    VecI32 seen = {0};
    for (size_t at = 0; at < part; at += LINE)
        UNROLLED (stream, streams) {
            const uint8_t *line = from + (size_t)stream * part + at;
            if (prefetches == FAR)
                prefetch_at((uintptr_t)line + AHEAD);
            if (prefetches == NEAR)
                prefetch_near((uintptr_t)line + AHEAD);
            UNROLLED (v, LINE / (int)sizeof seen)
                seen |= i32_load((const int32_t *)(line + (size_t)v * sizeof seen));
        }
    UNROLLED (lane, LANES)
        seen[0] |= seen[lane];
    return seen[0];
}

int read_memory(const uint8_t *from, size_t bytes, int streams, int prefetches)
{
    if (prefetches == NEAR)
        return read_streams(from, bytes, streams, NEAR);
    return prefetches == FAR ? read_streams(from, bytes, streams, FAR)
                             : read_streams(from, bytes, streams, NONE);
}
