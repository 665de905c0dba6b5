/* The text of the files under runtime/, which ship inside the library. */
#ifndef INGOT_TARGET_RUNTIME_H
#define INGOT_TARGET_RUNTIME_H

#include "base/list.h"

/* `path` is relative to runtime/, and must exist. */
const char *runtime_file(const char *path);
/* Of all of them, so it differs wherever two versions' kernels do. */
uint64_t runtime_checksum(void);
/* The text to paste into generated code. The files of runtime/ that it includes, which have to be
 * pasted before it, are added to `includes`. */
const char *runtime_body(Context *cx, const char *path, Strings *includes);

#endif
