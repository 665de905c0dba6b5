/* Translates a subgraph into core nodes, operator by operator. One that is called from several
 * places is translated at each of them. */
#ifndef INGOT_IMPORT_TFLITE_SUBGRAPH_H
#define INGOT_IMPORT_TFLITE_SUBGRAPH_H

#include "import/import.h"
#include "import/tflite/builtins.h"

typedef struct Variable Variable;
typedef struct OpenSlice OpenSlice;

/* What a tensor stands for: one of the first three, or none before it is written. An open slice
 * gets a node as well, if something reads it. */
typedef struct {
    Node *node;
    Variable *variable;
    const OpenSlice *open_slice;
    Step *writer; /* NULL unless an operator of the same subgraph wrote it */
} Binding;

typedef struct {
    Import *import;
    Graph *g;
    const Model *model;
    int depth; /* of subgraphs being translated */
    int64_t work;
    int step_count;

    LIST(Variable *) variables;
    Table variables_by_key;
    bool initializing; /* inside CALL_ONCE */
    Table row_writes;  /* see rows.h */
} Translation;

/* One translation of a subgraph. */
typedef struct {
    Translation *translation;
    const Subgraph *subgraph;
    Binding *bindings; /* by tensor index */
} Frame;

/* Returns the subgraph's outputs. */
Binding *subgraph_translate(Translation *translation, const Subgraph *subgraph,
                            const Binding *arguments, int argument_count);

/* A tensor's present value: a node, or the handle of a variable. */
Binding frame_read(const Frame *frame, int index);

#endif
