/* Tells model formats apart by their contents, and says what any other file is. */
#ifndef INGOT_IMPORT_FORMAT_H
#define INGOT_IMPORT_FORMAT_H

#include "base/contents.h"
#include "import/import.h"

/* Imports the model that cx->subject names. */
Graph *format_import(Context *cx, const ImportRequest *request);

/* A model of one function, or a request for one, has no named entries. */
EntryRequests format_entries(Context *cx, const ImportRequest *request);

/* Refuses the file that cx->subject names if it is empty or stands in for one never downloaded. */
void format_require_contents(Context *cx, Bytes file);

/* Ignores case. `extension` includes its dot. */
bool format_has_extension(const char *path, const char *extension);

#endif
