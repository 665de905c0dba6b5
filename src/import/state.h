/* The state of one import, shared by import.c and inputs.c. */
#ifndef INGOT_IMPORT_STATE_H
#define INGOT_IMPORT_STATE_H

#include "import/import.h"

typedef struct {
    const Origin *first;
    const char *reason, *remedy;
    int count;
} Unsupported;

struct Import {
    Context *cx;
    const ImportRequest *request;
    Graph *graph;
    Table symbols; /* to int64_t */
    LIST(const Tensor *) examples;
    LIST(Unsupported *) unsupported;
    Table unsupported_by_key;
};

#endif
