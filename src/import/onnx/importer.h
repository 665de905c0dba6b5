/* The state of one ONNX import, and the walk over graphs and functions. */
#ifndef INGOT_IMPORT_ONNX_IMPORTER_H
#define INGOT_IMPORT_ONNX_IMPORTER_H

#include "import/onnx/decode.h"

enum { NEWEST_OPSET = 29 };

typedef struct {
    Context *cx;
    Import *import;
    Graph *g;
    const Onnx__Model *model;
    TensorReader reader;
    Table operators; /* to Translation, by qualified name */
    Table functions; /* to Onnx__Function */
    Table classes;   /* to Classes, by the name of a tensor in the main graph */
    int sequence;
} Importer;

typedef struct {
    Onnx__Attribute **items;
    size_t count;
} Attributes;

/* The names of one graph or function body. */
typedef struct Frame {
    Importer *importer;
    const struct Frame *outer; /* a subgraph sees the names around it; a function does not */
    Table values;              /* to Node */
    int64_t opset;
    int depth;
    Attributes arguments, defaults; /* of the function that this lies in */
} Frame;

typedef LIST(Node *) Values;

/* Its operator is "Conv", or "com.microsoft.Gelu" outside the standard domain. */
Origin *onnx_node_origin(Context *cx, const Onnx__Node *node);
bool onnx_is_standard(const char *domain);
/* The version of the standard domain among these, or `otherwise`. */
int64_t onnx_opset(Context *cx, Onnx__Opset *const *opsets, size_t count, int64_t otherwise);
/* Refuses the operators of an opset that is newer than we know, and names them. Looks at the main
 * graph if `function` is NULL. */
void onnx_require_known_opsets(const Importer *importer, const Onnx__Function *function);

void onnx_add_function(Importer *importer, Onnx__Function *function);
/* The model's own function that `node` calls, or NULL. */
const Onnx__Function *onnx_function_of(const Importer *importer, const Onnx__Node *node);

/* A graph held by an attribute, `depth` levels inside the model. */
const Onnx__Graph *onnx_subgraph(Context *cx, const Origin *origin,
                                 const Onnx__Attribute *attribute, int depth);

void frame_define(Frame *frame, const char *name, Node *value);
/* Adds the graph's weights and nodes to a frame that holds its inputs, and returns its outputs. */
Values frame_import_graph(Frame *frame, const Onnx__Graph *graph);
/* Imports `graph` inside `outer`, on these inputs. */
Values frame_import_subgraph(const Frame *outer, const Onnx__Graph *graph, Values inputs);

/* The nodes in an order where each follows those that make its inputs. */
Onnx__Node **onnx_sorted_nodes(Context *cx, Onnx__Node *const *nodes, size_t count);

/* Refuses a model that surely needs something we cannot compile. */
void onnx_survey(Importer *importer);
/* Fails with a list of everything in the model that we cannot compile. */
_Noreturn void onnx_refuse_unsupported(Importer *importer);

#endif
