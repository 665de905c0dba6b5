/* Files that are read where they lie. A wrong file of any size is then refused at once, and a
 * weight takes memory only while it is being read. */
#ifndef INGOT_BASE_MAPPING_H
#define INGOT_BASE_MAPPING_H

#include "base/context.h"
#include "system/file.h"

/* The contents of an open, regular file, which last as long as the context. The data is NULL, with
 * errno set, if that fails. */
Bytes mapping_open(Context *cx, SystemFile file);
/* Ends early those that were opened since `cx->mappings` was `mark`. On Windows, their files cannot
 * be replaced until then. */
void mapping_close_since(Context *cx, const struct Mapping *mark);

/* Now and then gives back the pages read so far, since what was made from them has taken their
 * place. They return if they are read again. `allocate` calls this. */
void mapping_make_room(Context *cx, size_t bytes);
/* Takes a few megabytes off the front of `rest`, and makes room for them. A file that is read
 * through in such pieces is never in memory all at once. */
Bytes mapping_next_piece(Context *cx, Bytes *rest);

#endif
