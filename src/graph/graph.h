/* A model as a list of nodes in dependency order. Adding a node infers its type, folds it if its
 * inputs are known, and returns an earlier node that computes the same. */
#ifndef INGOT_GRAPH_GRAPH_H
#define INGOT_GRAPH_GRAPH_H

#include "base/list.h"
#include "base/table.h"
#include "graph/node.h"

/* Constants up to this size are the same node when their values are; larger ones when their
 * storage is. */
enum { COMPARED_CONSTANT_BYTES = 64 };

/* real = scale * (stored - zero_point). A scale of 0 means that the tensor is not quantised. */
typedef struct {
    double scale;
    int64_t zero_point;
} Quantization;

/* What a classifier tells apart: strings or integers, whichever is not NULL. */
typedef struct {
    int count;
    const char *const *names;
    const int64_t *numbers;
    /* Each element of the tensor is a position in this list. Otherwise each of its columns is. */
    bool are_indexed;
} Classes;

/* A node under the name that the user knows it by. */
typedef struct {
    const char *name;
    Node *node;
    Quantization quantization;
    const char *alias;      /* a second name that the user may give, or NULL */
    const Classes *classes; /* of an output, or NULL */
} Port;

typedef LIST(Port) Ports;

/* A value that lasts from one run to the next. */
typedef struct {
    const char *name;
    Node *node;    /* its value when a run starts */
    Node *initial; /* a constant: its value after a reset */
    Node *next;    /* its value when a run ends */
    /* The same in each of the model's entries that has this state, or NULL if no other can. */
    const char *key;
} State;

/* What every run checks of its sizes: left == right, or else left <= right. */
typedef struct {
    Size left, right;
    bool is_equality;
    bool of_state;     /* it fails because a state is full */
    const char *cause; /* what is wrong if it fails */
    const Origin *origin;
    const Scope *scope; /* it need only hold where a run gets there; the graph sets this */
} Requirement;

/* Returns a node to stand for `node`, or NULL to keep it. */
typedef Node *Rule(Graph *g, Node *node);

struct Graph {
    Context *cx;
    LIST(Node *) nodes;
    Ports inputs, outputs;
    Ports labels; /* the model's intermediate tensors, for reports and --dump-tensors */
    Ports scales; /* integer tensors whose real scale is known, for training; these have no names */
    LIST(State) states;
    LIST(Requirement) requirements;
    const struct Training *training; /* or NULL */
    /* If a pass narrowed the inputs and outputs for the generated API: the graph before it. */
    const Graph *declared;

    const Origin *origin;     /* given to new nodes */
    const Node *reused;       /* what graph_add last returned, if the graph had that already */
    const Scope *open_scope;  /* the loop or the side that new nodes are made in */
    Node *guard;              /* for op/checked.h: when the model runs new nodes; NULL is always */
    bool computes_both_sides; /* for op/branch.h, as is the next */
    bool blames_shapes;       /* a failure now means that shapes do not fit */
    Rule *const *rules;       /* tried on every new node; the last is NULL */
    const void *rule_data;
    int rule_depth;                               /* rules that are running */
    Table known;                                  /* nodes by all that decides what they compute */
    Text key;                                     /* room for one such key */
    Table learners, learners_by_scalar, required; /* for graph/varying.h */
    Table broadcasts;                             /* for op/agree.h */
};

Graph *graph_new(Context *cx);

/* Takes the fields of `wanted` up to `binds`, and copies what they point to. */
Node *graph_add(Graph *g, Node wanted);
/* The same operator and attributes on other inputs. */
Node *graph_add_like(Graph *g, const Node *node, Node *const *in);

void graph_add_output(Graph *g, const char *name, Node *node, Quantization quantization);
/* Names the result of the source operator that has just been built. */
void graph_add_label(Graph *g, const char *name, Node *node);
void graph_note_scale(Graph *g, Node *node, double scale);

/* For rules: new nodes also stand for the source operator that made `node`. */
void graph_absorb(Graph *g, const Node *node);

/* Flags, by id, for the nodes that an input, output, state or requirement depends on. */
bool *graph_find_live(const Graph *g);

/* Refuses the model at the operator being built. */
#define graph_fail(g, ...) fail_at((g)->cx, (g)->origin, __VA_ARGS__)
/* The same, because shapes do not fit. In a branch, that only fails the runs which take it. */
#define graph_fail_shapes(g, ...) ((g)->blames_shapes = true, graph_fail(g, __VA_ARGS__))

#endif
