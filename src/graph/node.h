/* Nodes are immutable and have one result. What a node means is its Operator: no other place
 * switches over all operators. */
#ifndef INGOT_GRAPH_NODE_H
#define INGOT_GRAPH_NODE_H

#include "base/text.h"
#include "loop/expr.h"

typedef struct Backward Backward;
typedef struct Graph Graph;
typedef struct Lowering Lowering;
typedef struct Node Node;

typedef enum {
    KIND_LEAF,
    KIND_ELEMENTWISE,
    KIND_MOVEMENT,
    KIND_ANCHOR,    /* many input elements make one result: products and reductions */
    KIND_COMPOSITE, /* stands for its decomposition, where a target has a kernel for the whole */
    KIND_CONTROL,
} OperatorKind;

/* How computing every element of a result reads one input. Fusion is decided by this alone. */
typedef enum {
    ACCESS_ALIGNED,  /* each element at the result's own index */
    ACCESS_ONCE,     /* each element at most once, at some other index */
    ACCESS_REPEATED, /* elements several times */
} Access;

/* The gradient of an input, given that of the result; NULL if there is none. It may be broadcast
 * either way, which the caller undoes. */
typedef Node *Gradient(Backward *backward, Node *node, Node *upstream, int input);

typedef struct {
    const char *name;
    OperatorKind kind;
    size_t attribute_size; /* attributes are compared as bytes, so they have no padding */
    int size_count;        /* they start with this many Sizes */
    bool ends_scope;       /* it lies outside the scope that it binds; any other lies inside */

    /* Checks the inputs and returns the result's type. An operator that is told its type, as a
     * reshape is, finds it in node->type. */
    Type (*infer)(Context *cx, const Node *node);

    /* The meaning, in one of three forms: the element at an index; statements that fill the whole
     * result; or other nodes. */
    Expr *(*element)(Lowering *lw, const Node *node, Index at);
    void (*fill)(Lowering *lw, const Node *node, const Buffer *result);
    Node *(*decompose)(Graph *g, const Node *node, Node *const *in);

    Access (*access)(const Node *node, int input);
    /* Optional: turns the input's layout into the result's, if no element has to move. */
    bool (*view)(Context *cx, const Node *node, Layout *layout);
    /* Optional: without it, nothing before the operator can be trained. */
    Gradient *gradient;
    /* Optional: multiply-accumulates. */
    int64_t (*macs)(const Node *node);
    /* Optional: the elements that it reads, where those can far outnumber its input's. */
    int64_t (*reads)(const Node *node);
    /* Optional: the attributes, for the text form. */
    void (*describe)(Text *text, const Node *node);
    /* Optional: Graphviz statements for what is inside. Their names start with `prefix`. */
    void (*draw)(Text *text, const Node *node, const char *prefix);
} Operator;

/* The body of a loop, or one side of a branch. A body has the nodes that depend on its counter or
 * on what it carries; others lie outside it, so invariant work is hoisted by construction. A side
 * keeps all that is made while it is open. */
typedef struct Scope {
    const struct Scope *parent;
    int depth; /* 1 for an outermost loop */
    Size trips;
    bool is_side;
    /* Then it keeps the requirements made in it, and the nodes that may rely on those. */
    bool may_be_skipped;
} Scope;

struct Node {
    const Operator *op;
    Type type;
    int input_count;
    Node *const *in;
    const void *attributes;
    const Scope *binds; /* the scope that a control node belongs to */

    /* Set by the graph. */
    int id; /* inputs have lower ones */
    const Origin *origin;
    const Scope *scope;    /* the innermost that it lies in, or NULL */
    unsigned scope_depths; /* bit d: it depends on the enclosing scope of depth d */
    const Node *unknown;   /* an input, state or control node that it depends on, or NULL */
    bool varies;           /* some size does: in its type, its attributes or an input's type */
    /* The nodes that learn the symbols which it mentions. It depends on these as on its inputs. */
    Node *const *learners;
    int learner_count;
};

/* Its inputs, and then its learners. */
const Node *node_needed(const Node *node, int position);

Access access_once(const Node *node, int input);
Access access_repeated(const Node *node, int input);
/* Aligned, unless the input is broadcast. */
Access access_elementwise(const Node *node, int input);

/* The shape that all inputs from `first` on broadcast to. They have the same rank. */
Type infer_broadcast(Context *cx, const Node *node, int first);
/* For operators whose builder has settled the type. */
Type infer_given(Context *cx, const Node *node);

#endif
