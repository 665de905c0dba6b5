/* --depfile: the files that a compilation read, as a rule that Make, Ninja and CMake understand. */
#ifndef INGOT_HOST_DEPFILE_H
#define INGOT_HOST_DEPFILE_H

#include "base/list.h"

/* `target` stays as the build spelled it, and the paths of `sources` become absolute. */
const char *depfile_text(Context *cx, const char *target, Strings sources);

#endif
