/* Memory that can go before its context does, through `arena_release`, and then be used again. */
#ifndef INGOT_BASE_SIDE_ARENA_H
#define INGOT_BASE_SIDE_ARENA_H

#include "base/context.h"

Arena *side_arena_new(Context *cx);
/* Zeroed. */
void *side_allocate(Context *cx, Arena *arena, size_t bytes) __attribute__((returns_nonnull));

#endif
