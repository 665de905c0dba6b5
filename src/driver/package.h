/* --package: generated code in the folder that a build system expects. The templates are in
 * runtime/package. */
#ifndef INGOT_DRIVER_PACKAGE_H
#define INGOT_DRIVER_PACKAGE_H

#include "driver/compile.h"

typedef enum {
    PACKAGE_NONE,
    PACKAGE_CMAKE,
    PACKAGE_ARDUINO,
    PACKAGE_ZEPHYR,
    PACKAGE_ESP_IDF,
    PACKAGE_NPM
} Package;

/* In that order, from PACKAGE_CMAKE on; ends with NULL. */
extern const char *const package_names[];

/* Before compiling: refuses what the system cannot take, and settles what it has no choice in. */
void package_prepare(Context *cx, Package package, bool names_target, CompileRequest *request);
/* After it: moves the files to their folders, and adds the system's own. */
void package_wrap(Context *cx, Package package, const CompileRequest *request, Compiled *compiled);
/* The command that builds a wrapped compilation, in its folder. */
const char *package_next_step(const Compiled *compiled);
/* The files that such a package is sure to have. */
Strings package_file_names(Context *cx, Package package, const char *name);

#endif
