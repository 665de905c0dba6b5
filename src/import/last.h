/* --last: cuts outputs down to their last position. It follows any importer. */
#ifndef INGOT_IMPORT_LAST_H
#define INGOT_IMPORT_LAST_H

#include "import/import.h"

/* Whether this --last names the output. `alias` may be NULL. */
bool last_names_output(const GivenLast *given, const char *name, const char *alias);

/* This only adds slices. pass_narrow saves the work. */
void keep_last_positions(Graph *g, const ImportRequest *request);

#endif
