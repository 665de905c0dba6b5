#include "base/side_arena.h"

static void release(void *arena)
{
    arena_release(arena);
}

Arena *side_arena_new(Context *cx)
{
    Arena *arena = NEW(cx, Arena);
    context_defer(cx, release, arena);
    return arena;
}

void *side_allocate(Context *cx, Arena *arena, size_t bytes)
{
    void *memory = arena_allocate(arena, bytes);
    if (!memory)
        fail(cx, STATUS_FAILED, "error: out of memory");
    return memory;
}
