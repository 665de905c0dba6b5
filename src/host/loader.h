/* Builds a model's code as a shared library, and loads that into this process. */
#ifndef INGOT_HOST_LOADER_H
#define INGOT_HOST_LOADER_H

#include "plan/module/module.h"
#include "target/compiled.h"

/* dlopen, for as long as the context lasts. `mode` adds flags. NULL leaves its cause in dlerror. */
void *loader_open(Context *cx, const char *path, int mode);

/* The functions of runtime/boards/library.c. */
typedef struct {
    int (*run)(void *arena, void *state, void *const *tensors);
    void (*reset)(void *state);
    const char *(*failure)(const void *arena);
    const char *(*outgrown)(const void *arena, int64_t *needed);
} EntryPoints;

/* Those of a named entry, or of NAME_run for NULL. They last as long as the context. Code that this
 * processor cannot execute is bad usage. */
EntryPoints loader_load(Context *cx, const Compiled *compiled, const Entry *entry);

#endif
