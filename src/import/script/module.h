/* The top level of a script's file. Only its functions and constants count, and each is parsed when
 * it is first used, so that the imports and test code around them need not be understood. */
#ifndef INGOT_IMPORT_SCRIPT_MODULE_H
#define INGOT_IMPORT_SCRIPT_MODULE_H

#include "base/table.h"
#include "import/script/syntax.h"

typedef struct {
    const Token *start;     /* `def`, or the first token of a constant's value */
    const char *changed_at; /* where other code gives the name another value, or NULL */
    const Function *function;
    int position, siblings; /* in `M, N = 2, 3`: which name it is, of how many; else both 0 */
    bool is_function, is_decorated;
    bool is_used; /* by some other function */
} Global;

typedef struct {
    Source *source;
    Table globals;
    const Function *entry; /* the last function that no other uses; decorated, if any is */
} Module;

Module *module_open(Context *cx, const char *path, Bytes file);

const Function *module_function(const Module *module, Global *global);
const Syntax *module_constant(const Module *module, const Global *global);

#endif
