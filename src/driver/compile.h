/* One compilation, from the bytes of a model to generated files in memory. */
#ifndef INGOT_DRIVER_COMPILE_H
#define INGOT_DRIVER_COMPILE_H

#include "driver/budget.h"
#include "driver/pipeline.h"
#include "import/import.h"

enum { MAX_NAME_LENGTH = 128 };

typedef struct {
    const char *path; /* of the model, for messages and the default name */
    ImportRequest import;
    const Target *target;
    CompileOptions options; /* the target, the source and a NULL name are filled in for it */
    Budget budget;
    DeviceRequest device;
} CompileRequest;

Compiled compile_model(Context *cx, const CompileRequest *request);
/* The same, for code that is only built and run. It has no entry but NAME_run. */
Compiled compile_to_run(Context *cx, const CompileRequest *request);
/* The graph after `last_pass`, or after all passes if that is NULL. */
const Graph *compile_graph(Context *cx, const CompileRequest *request, const char *last_pass);

/* Whether this can be the prefix of files and symbols. */
bool compile_name_is_valid(const char *name);

/* How many outputs are the model's own. Those for --dump-tensors follow them. */
int compile_output_count(const Plan *plan);

#endif
