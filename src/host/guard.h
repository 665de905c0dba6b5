/* The one rule for replacing files. Never one that the action has read; any other only if Ingot
 * wrote it and it has not changed, or with `force`. */
#ifndef INGOT_HOST_GUARD_H
#define INGOT_HOST_GUARD_H

#include "host/save.h"

/* Writes the files if the rule allows all of them, and removes what is left of the set that they
 * replace. Writers of the first set's folder take turns. */
void guard_save(Context *cx, const FileSet *sets, int count, bool force);

/* Refuses now what guard_save surely would, before the work that makes these files. */
void guard_foresee(Context *cx, SaveKind kind, const char *folder, Strings names, bool force);
/* The same for one file. Returns its path, with a link followed. */
const char *guard_foresee_file(Context *cx, SaveKind kind, const char *path, bool force);

#endif
