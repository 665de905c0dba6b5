/* A compiled model as a whole. An entry is a function that users call, with a plan of its own:
 *
 *   NAME_run         -- plan --+--> constants, each stored once
 *   NAME_encode_run  -- plan --+--> one state, in which each variable has one place
 *   NAME_decode_run  -- plan --+--> one arena, as large as the largest plan needs
 *
 * The first plan's storages include all that the entries share, and its figures are the module's.
 */
#ifndef INGOT_PLAN_MODULE_MODULE_H
#define INGOT_PLAN_MODULE_MODULE_H

#include "plan/module/constants.h"

typedef struct {
    const char *name;   /* as the model spells it */
    const char *symbol; /* the prefix of its functions, which starts with the module's name */
    Plan *plan;
} Entry;

typedef struct Module {
    const char *name;
    Plan *plan;                      /* of NAME_run */
    LIST(Entry) entries;             /* the named ones; one of them may have that plan too */
    const struct TrainingStep *step; /* the entry NAME_train_step, or NULL */
    ConstantPool constants;
    Table states, symbols; /* by key; in capitals */
} Module;

Module *module_new(Context *cx, const char *name, Plan *plan);
/* Moves the plan's constants and states into the module, unless that has them already. Refuses a
 * plan that disagrees about a state, and then changes nothing. */
void module_add_entry(Context *cx, Module *module, const char *name, Plan *plan);

#endif
