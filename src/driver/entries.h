/* Compiles a model's further entries, each through the whole pipeline, into one module. */
#ifndef INGOT_DRIVER_ENTRIES_H
#define INGOT_DRIVER_ENTRIES_H

#include "driver/compile.h"
#include "plan/module/module.h"

/* `graph` is that of `requests->first`. An entry that cannot join it is added to `left_out` with
 * the reason, and has no function: a model's training signatures must not keep it from being used.
 */
const Module *entries_compile(Context *cx, const CompileRequest *request,
                              const EntryRequests *requests, const CompileOptions *options,
                              const Graph *graph, LeftOutEntries *left_out);

/* Adds to `left_out` every entry but that of NAME_run. */
void entries_leave_out(Context *cx, const EntryRequests *requests, const char *reason,
                       LeftOutEntries *left_out);

#endif
