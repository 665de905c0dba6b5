/* NOLINTNEXTLINE: the C library's own switch, for madvise; its POSIX form frees nothing */
#define _DEFAULT_SOURCE
#include "base/mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum { BYTES_BETWEEN_RELEASES = 32 << 20, PIECE_BYTES = 4 << 20 };

typedef struct Mapping {
    void *start;
    size_t size;
    const struct Mapping *earlier;
} Mapping;

static void unmap(void *resource)
{
    const Mapping *mapping = resource;
    munmap(mapping->start, mapping->size);
}

Bytes mapping_open(Context *cx, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return (Bytes){0};
    size_t size = (size_t)status.st_size;
    if (!size)
        return (Bytes){(const uint8_t *)"", 0};
    Mapping *mapping = NEW(cx, Mapping);
    *mapping =
        (Mapping){mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0), size, cx->mappings};
    if (mapping->start == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return (Bytes){0};
    context_defer(cx, unmap, mapping);
    cx->mappings = mapping;
#ifdef INGOT_SANITIZE
    /* A read past the end of a mapping would go unseen. */
    return (Bytes){duplicate(cx, mapping->start, size), size};
#else
    return (Bytes){mapping->start, size};
#endif
}

void mapping_make_room(Context *cx, size_t bytes)
{
    cx->bytes_since_release += bytes;
    if (cx->bytes_since_release < BYTES_BETWEEN_RELEASES)
        return;
    cx->bytes_since_release = 0;
    for (const Mapping *mapping = cx->mappings; mapping; mapping = mapping->earlier)
        (void)madvise(mapping->start, mapping->size, MADV_DONTNEED);
}

Bytes mapping_next_piece(Context *cx, Bytes *rest)
{
    Bytes piece = {rest->data, rest->size < PIECE_BYTES ? rest->size : PIECE_BYTES};
    *rest = (Bytes){rest->data + piece.size, rest->size - piece.size};
    mapping_make_room(cx, piece.size);
    return piece;
}
