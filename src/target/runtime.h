/* The text of the files under runtime/, which ship inside the library. */
#ifndef INGOT_TARGET_RUNTIME_H
#define INGOT_TARGET_RUNTIME_H

/* `path` is relative to runtime/, and must exist. */
const char *runtime_file(const char *path);

#endif
