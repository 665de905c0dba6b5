#include "base/mapping.h"

enum { BYTES_BETWEEN_RELEASES = 32 << 20, PIECE_BYTES = 4 << 20 };

typedef struct Mapping {
    const void *start;
    size_t size;
    const struct Mapping *earlier;
} Mapping;

static void unmap(void *resource)
{
    Mapping *mapping = resource;
    system_unmap(mapping->start, mapping->size);
    mapping->size = 0;
}

Bytes mapping_open(Context *cx, SystemFile file)
{
    Mapping *mapping = NEW(cx, Mapping);
    size_t size = 0;
    const void *start = system_map(file, &size);
    if (!start || !size)
        return (Bytes){start, 0};
    *mapping = (Mapping){start, size, cx->mappings};
    context_defer(cx, unmap, mapping);
    cx->mappings = mapping;
#ifdef INGOT_SANITIZE
    /* A read past the end of a mapping would go unseen. */
    return (Bytes){duplicate(cx, mapping->start, size), size};
#else
    return (Bytes){mapping->start, size};
#endif
}

void mapping_close_since(Context *cx, const Mapping *mark)
{
    for (; cx->mappings != mark; cx->mappings = cx->mappings->earlier)
        unmap((void *)cx->mappings);
}

void mapping_make_room(Context *cx, size_t bytes)
{
    cx->bytes_since_release += bytes;
    if (cx->bytes_since_release < BYTES_BETWEEN_RELEASES)
        return;
    cx->bytes_since_release = 0;
    for (const Mapping *mapping = cx->mappings; mapping; mapping = mapping->earlier)
        system_drop_pages(mapping->start, mapping->size);
}

Bytes mapping_next_piece(Context *cx, Bytes *rest)
{
    Bytes piece = {rest->data, rest->size < PIECE_BYTES ? rest->size : PIECE_BYTES};
    *rest = (Bytes){rest->data + piece.size, rest->size - piece.size};
    mapping_make_room(cx, piece.size);
    return piece;
}
