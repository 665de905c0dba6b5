/* Builds programs, and keeps them under a hash of all that went into them. */
#ifndef INGOT_HOST_CACHE_H
#define INGOT_HOST_CACHE_H

#include "host/save.h"
#include "system/conventions.h"

/* The file that a recipe's command writes. No generated file has a hyphen in its name. */
#define RECIPE_PRODUCT "ingot-program" SYSTEM_PROGRAM_SUFFIX

/* Makes one more source from the others. It runs only if they are to be built, and its result is
 * not hashed, so a tool whose output varies from run to run still gets the cache. */
typedef OutputFile Derive(Context *cx, Files sources);

typedef struct {
    Files sources;
    Strings command; /* runs in a folder that holds the sources; starts with an absolute path */
    Derive *derive;  /* or NULL */
} Recipe;

/* The path of the product, which lasts at least as long as the context. */
const char *cache_build(Context *cx, const Recipe *recipe);

#endif
