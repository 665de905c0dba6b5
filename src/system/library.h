/* Shared libraries. */
#ifndef INGOT_SYSTEM_LIBRARY_H
#define INGOT_SYSTEM_LIBRARY_H

#include <stdbool.h>

typedef struct {
    char text[1024];
} LibraryError;

/* A library that `stays` is never unloaded. If it cannot be loaded, `error` says why. */
void *system_library_open(const char *path, bool stays, LibraryError *error);
/* The address of what it exports under this name, or NULL. */
void *system_library_find(void *library, const char *name);
void system_library_close(void *library);

#endif
