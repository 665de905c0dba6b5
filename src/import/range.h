#ifndef INGOT_IMPORT_RANGE_H
#define INGOT_IMPORT_RANGE_H

#include "import/import.h"

/* How many elements a range has, or 0 if its step leads away from the limit. All three are scalars,
 * and may come from data. */
Size import_range_length(Import *import, Node *start, Node *limit, Node *step);

#endif
