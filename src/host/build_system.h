/* What `compile` does on disk for a build system, with --depfile. */
#ifndef INGOT_HOST_BUILD_SYSTEM_H
#define INGOT_HOST_BUILD_SYSTEM_H

#include "host/save.h"

/* A file for `path` with a rule that Make, Ninja and CMake understand. `target` stays as the build
 * spelled it, and the paths of `sources` become absolute. */
FileSet build_system_depfile(Context *cx, const char *path, const char *target, Strings sources);

#endif
