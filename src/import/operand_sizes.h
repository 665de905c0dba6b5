/* More forms of import_size, for operands that their operator itself bounds. */
#ifndef INGOT_IMPORT_OPERAND_SIZES_H
#define INGOT_IMPORT_OPERAND_SIZES_H

#include "import/import.h"
#include "op/selection.h"

/* An element that can only be from 0 to `most`. The operator checks that. */
Size import_count(Import *import, Node *list, int64_t position, Size most, const char *role);
/* An element that is a place along an axis of this size, counted from either end. All places
 * beyond one end must mean the same. */
Size import_place(Import *import, Node *list, int64_t position, Size size, const char *role);

/* The items that were selected, and no more. */
Node *import_selected(Import *import, Selection selection, const char *role);

/* Whether a name or a pattern is for sizes that data decides. */
bool is_data_name(const char *name);
/* After the import: refuses a --dim for a size from the data that the model does not have. */
void import_require_bounds_used(Import *import);

#endif
