/* A bump allocator. Everything a compilation makes dies together, so nothing is freed singly. */
#ifndef INGOT_BASE_ARENA_H
#define INGOT_BASE_ARENA_H

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    char *next;
    size_t room;
    size_t block_bytes; /* of the latest shared block */
} Arena;

/* Returns zeroed memory aligned for any type, or NULL when there is none. */
void *arena_allocate(Arena *arena, size_t size);
void arena_release(Arena *arena);

#endif
