/* How work is cut into parts, which threads take as they come free. */
#pragma once

#include <stdint.h>

/* So many let a quick thread make up for a slow one. */
enum { PARTS_FOR_THREAD = 4 };

/* Where a part starts among `count` items; the part after the last gives the end. Parts that taper
 * get smaller by equal steps, so that no thread waits long for the last. */
static inline int64_t part_start(int64_t count, int64_t part, int64_t parts, int tapers)
{
    int64_t left = parts - part;
    return count - (tapers ? count * left * left / (parts * parts) : count * left / parts);
}
