/* A hash of what generated C does, by which weights know the code that they suit. It is taken from
 * the text, so whatever the compiler decided by a model's values is in it. Comments and the names
 * that come from the model are not, since a framework names layers anew for each training. */
#ifndef INGOT_TARGET_FINGERPRINT_H
#define INGOT_TARGET_FINGERPRINT_H

#include "base/table.h"
#include "base/text.h"

typedef struct {
    const char *prefixes[3]; /* of the model's own symbols and macros */
    Table numbers;           /* of names, in the order that they were met */
    Text tokens;
} Fingerprint;

Fingerprint fingerprint_new(Context *cx, const char *model_name);
void fingerprint_add(Fingerprint *fingerprint, const char *code);
uint64_t fingerprint_value(const Fingerprint *fingerprint);

#endif
