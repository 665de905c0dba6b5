/* Builds a model's code as a shared library, and loads that into this process. */
#ifndef INGOT_HOST_LOADER_H
#define INGOT_HOST_LOADER_H

#include "plan/module/module.h"
#include "system/library.h"
#include "target/compiled.h"

/* system_library_open, for as long as the context lasts. */
void *loader_open(Context *cx, const char *path, bool stays, LibraryError *error);

/* This mirrors board_state_functions. Those that the code lacks are NULL. */
struct StateFunctions {
    size_t (*save)(const void *state, void *saved);
    int (*restore)(void *state, const void *saved, size_t bytes);
    int32_t (*length)(const void *state);
    int (*truncate)(void *state, int32_t length);
};

/* The functions of runtime/boards/library.c. */
typedef struct {
    int (*run)(void *arena, void *state, void *const *tensors);
    void (*reset)(void *state);
    const char *(*failure)(const void *arena);
    const char *(*outgrown)(const void *arena, int64_t *needed);
    const struct StateFunctions *state;
} EntryPoints;

/* Those of a named entry, or of NAME_run for NULL. They last as long as the context. Code that this
 * processor cannot execute is bad usage. */
EntryPoints loader_load(Context *cx, const Compiled *compiled, const Entry *entry);

#endif
