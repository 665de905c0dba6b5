/* What importers share: the request they serve, and the rules for inputs, shapes and refusals. */
#ifndef INGOT_IMPORT_IMPORT_H
#define INGOT_IMPORT_IMPORT_H

#include "graph/graph.h"
#include "import/definition.h"

/* What the user said about one input, by name or, if `name` is NULL, by position among the inputs
 * that are not made constant. */
typedef enum {
    GIVEN_SHAPE,    /* --shape: only tensor.type counts */
    GIVEN_TYPE,     /* --shape with an element type */
    GIVEN_CONSTANT, /* --const: the input is replaced by the tensor */
    GIVEN_EXAMPLE,  /* data for this run: fixes open sizes, and operands that determine a shape */
    GIVEN_BATCH,    /* many samples along a first axis: fixes open sizes for one of them */
} GivenKind;

typedef struct {
    GivenKind kind;
    const char *name;
    const char *source; /* the file or option it came from, for messages */
    Tensor tensor;
    int64_t slack[MAX_RANK]; /* for a shape with ranges: how much less each size may be */
} GivenInput;

typedef struct {
    const char *symbol; /* a name, or a pattern for import/dimensions.h */
    Range range;
} GivenDimension;

/* --state. Each `*` stands for the same text in both patterns. */
typedef struct {
    const char *input, *output;
} GivenState;

/* --last */
typedef struct {
    const char *output; /* a name, or a pattern */
    int axis;           /* a negative one counts from the end */
} GivenLast;

typedef struct InputSurvey InputSurvey; /* import/survey.h */

typedef struct {
    Bytes model;
    const char *params_path; /* --params, or NULL */
    Bytes params;
    const char *entry; /* --entry: a signature, or NULL for the model's first graph */
    LIST(GivenInput) inputs;
    LIST(GivenDimension) dimensions;
    LIST(GivenState) states;
    LIST(GivenLast) lasts;
    LIST(GivenOperator) definitions;
    uint64_t seed;            /* --seed */
    bool integer_edges;       /* --io int8: the data for a float input may be integers */
    bool computes_both_sides; /* of a branch, since what follows cannot run only one */
    int block_width;          /* in which the target wants a product's block matrix, or 0 */
    /* Reads a file that the model names, relative to its folder. It refuses any path that leads out
     * of that folder. NULL when the model did not come from a file. */
    Bytes (*read_beside)(Context *cx, const void *owner, const Origin *origin, const char *path);
    const void *owner;
    /* If not NULL, the import fills it in, and then stops as if it had failed. */
    InputSurvey *survey;
} ImportRequest;

/* One function of a model that has several, with the part of the request that is meant for it. */
typedef struct {
    ImportRequest request;
    bool is_first_subgraph;
} EntryRequest;

typedef struct {
    ImportRequest first; /* for NAME_run */
    LIST(EntryRequest) named;
} EntryRequests;

/* An input as the model declares it. An open size is negative and may have a symbol. */
typedef struct {
    const char *name, *alias;
    DType dtype;
    int rank; /* negative if the model gives no shape */
    int64_t dims[MAX_RANK];
    const char *symbols[MAX_RANK];
    int64_t defaults[MAX_RANK]; /* if positive, the size of an open axis that nobody fixes */
    Quantization quantization;
} DeclaredInput;

Import *import_begin(Context *cx, const ImportRequest *request);
Graph *import_graph(const Import *import);
int import_block_width(const Import *import);

/* Settles the type of every input from the request, and returns a node for each. */
Node **import_inputs(Import *import, const DeclaredInput *declared, int count);
/* What an operator reads for `node`. If that is an input, its sizes are from here on those of the
 * other axes with the same names. */
Node *import_read(Import *import, Node *node);
/* `data` with elements of `dtype`, or a refusal that names `source` if it does not convert. */
Tensor tensor_for_input(Context *cx, const Origin *origin, const Tensor *data, DType dtype,
                        const char *source);
/* The request's --const for this name, or NULL. It lets a user override a default value. */
const Tensor *import_given_constant(Import *import, const char *name);

/* The last --op for this operator, which may leave out its domain; or NULL. */
const GivenOperator *import_definition(const Import *import, const char *operator_name);

/* The value of an operand that determines a shape, or NULL if it is only known at run time. This
 * may use a run's example data, so ask it about nothing else. */
const Tensor *import_known_value(Import *import, const Node *node);
/* The same, but refuses the model. `role` names the operand: "the shape", "the axes". */
const Tensor *import_require_value(Import *import, const Node *node, const char *role);

/* Whether its elements are known, or are formulas of the sizes so far. */
bool import_follows_from_sizes(Import *import, const Node *node);
/* One element of such an operand, which may vary. If only the data tells it, a run learns it. */
Size import_size(Import *import, Node *list, int64_t position, const char *role);
/* A size for an integer scalar that only the data tells. Its bound is the lesser of what the model
 * implies and what --dim gives; with neither, the model is refused. */
Size import_learn_size(Import *import, Node *scalar, const char *role);

/* For an operator that is not written for sizes that vary. */
void import_require_fixed(Graph *g, Type type);

/* Notes an operator that cannot be compiled. import_refuse_unsupported then fails, if there were
 * any, with one line for each distinct operator. */
void import_note_unsupported(Import *import, const Origin *origin, const char *reason,
                             const char *remedy);
void import_refuse_unsupported(Import *import);

/* One row of docs/operators.md. */
typedef struct {
    const char *name;
    const char *notes; /* may be NULL */
} OperatorEntry;

typedef LIST(OperatorEntry) OperatorEntries;

#endif
