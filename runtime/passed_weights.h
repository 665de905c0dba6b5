/* Decides whether the weights that a program passes are the right ones, and whole. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shapes/weights_file.h"

/* Some of a layer's shape comes from the weights. At -Og, gcc then folds none of it, and warns of
 * scratch that is NULL in branches that the layer never takes. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wnonnull"
#endif

static inline int weights_start_with(const unsigned char *bytes, const void *wanted, size_t count)
{
    size_t i = 0;
    while (i < count && bytes[i] == ((const unsigned char *)wanted)[i])
        i++;
    return i == count;
}

static inline int weights_suit(const unsigned char *file, const WeightsHeader *wanted)
{
    return ((uintptr_t)file & (wanted->alignment - 1)) == 0 &&
           weights_start_with(file, wanted, offsetof(WeightsHeader, checksum));
}

/* The length is the code's own, so no damage can lead this astray. */
static inline int weights_are_whole(const unsigned char *file, size_t bytes)
{
    const uint64_t *checksum = (const uint64_t *)(file + offsetof(WeightsHeader, checksum));
    for (size_t start = sizeof(WeightsHeader), end = 0; start < bytes; start = end) {
        end = bytes - end > WEIGHTS_BLOCK_BYTES ? end + WEIGHTS_BLOCK_BYTES : bytes;
        if (weights_checksum((const uint32_t *)(file + start), (const uint32_t *)(file + end)) !=
            *checksum++)
            return 0;
    }
    return 1;
}

/* Weights that have been checked are known by the mark at their end. Its address is odd, so no
 * aligned file is ever taken for one, whatever it holds. */
static inline const void *weights_mark(const void *file, size_t bytes)
{
    return (const unsigned char *)file + bytes - WEIGHTS_MARK_BYTES;
}

static inline int weights_are_marked(const void *weights)
{
    return ((uintptr_t)weights & 1) != 0;
}

/* Takes a file or its mark. Returns the file if its header is the one wanted, or else NULL. */
static const unsigned char *weights_find(const void *weights, const WeightsHeader *wanted)
{
    const unsigned char *file = (const unsigned char *)weights;
    if (weights_are_marked(file)) {
        /* The fingerprint before the mark tells another model's, whose start lies elsewhere. */
        size_t size = sizeof wanted->fingerprint;
        if (!weights_start_with(file, WEIGHTS_MARK, WEIGHTS_MARK_BYTES) ||
            !weights_start_with(file - size, &wanted->fingerprint, size))
            return NULL;
        file -= (size_t)wanted->bytes - WEIGHTS_MARK_BYTES;
    }
    return file && weights_suit(file, wanted) ? file : NULL;
}

/* The same, but NULL for a damaged file too, unless it is given by its mark. */
static const unsigned char *weights_accept(const void *weights, const WeightsHeader *wanted)
{
    const unsigned char *file = weights_find(weights, wanted);
    return file && (weights_are_marked(weights) || weights_are_whole(file, (size_t)wanted->bytes))
               ? file
               : NULL;
}
