#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef INGOT_SANITIZE
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { RED_ZONE = 0 };
#endif

/* Blocks start small, so that a short-lived arena is cheap. */
enum { FIRST_BLOCK_BYTES = 8 * 1024, BLOCK_BYTES = 256 * 1024, ALIGNMENT = alignof(max_align_t) };

struct ArenaBlock {
    ArenaBlock *next;
    alignas(max_align_t) char bytes[];
};

static char *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *arena_allocate(Arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    if (size > BLOCK_BYTES / 8)
        return add_block(arena, size);
    size_t taken = (size + RED_ZONE + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || taken > arena->room) {
        size_t grown = 2 * arena->block_bytes + taken + FIRST_BLOCK_BYTES;
        arena->room = arena->block_bytes = grown < BLOCK_BYTES ? grown : BLOCK_BYTES;
        arena->next = add_block(arena, arena->room);
        if (!arena->next)
            return NULL;
        ASAN_POISON_MEMORY_REGION(arena->next, arena->room);
    }
    char *memory = arena->next;
    arena->next += taken;
    arena->room -= taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void arena_release(Arena *arena)
{
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (Arena){0};
}
