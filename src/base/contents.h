/* A first look at the bytes of a user's file, whatever it should hold. */
#ifndef INGOT_BASE_CONTENTS_H
#define INGOT_BASE_CONTENTS_H

#include "base/context.h"

bool contents_start_with(Bytes file, const char *magic);
/* Without the byte-order mark that Windows editors put before UTF-8. */
Bytes contents_after_mark(Bytes file);
/* From the first character that is neither that mark nor white space. */
Bytes contents_trimmed(Bytes file);

/* Refuses a Git LFS pointer or a web page, which stand in for a file that was never downloaded. */
void contents_require_downloaded(Context *cx, const char *path, Bytes file);

#endif
