/* The model's open sizes: what --dim says about them, and those that follow from others. */
#ifndef INGOT_IMPORT_DIMENSIONS_H
#define INGOT_IMPORT_DIMENSIONS_H

#include "import/import.h"

/* Starts the name of every size that data decides. */
#define DATA_PREFIX "data."

/* In a pattern, `*` matches any text. A size with no name has NULL, which only `*` alone matches.
 */
bool dimension_matches(const char *pattern, const char *name);
/* The last --dim that matches the name, or NULL. */
const GivenDimension *dimension_given(const ImportRequest *request, const char *name);
/* The same for a size that data decides. `--dim '*=1'` fixes the inputs' sizes, and is not meant
 * for these. */
const GivenDimension *dimension_bound_given(const ImportRequest *request, const char *name);

/* Gives the size that has this name, if there is one. */
typedef bool FindDimension(void *owner, const char *name, Size *size);

/* Exporters name some sizes by a formula: "past_sequence_length + sequence_length", "2*s0",
 * "(s1 + 1)//2". Works it out, if it is one and all the names in it are known. */
bool dimension_from_formula(Context *cx, const char *formula, FindDimension *find, void *owner,
                            Size *size);

#endif
