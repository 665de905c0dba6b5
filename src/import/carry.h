/* --state: turns pairs of an input and an output into states. It follows any importer. */
#ifndef INGOT_IMPORT_CARRY_H
#define INGOT_IMPORT_CARRY_H

#include "import/import.h"

Graph *carry_states(Graph *imported, const ImportRequest *request);

#endif
