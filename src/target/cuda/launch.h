/* A launch is one tuned kernel with its epilogue, as a single node of the graph. All about it is
 * decided when the node is made. Its first result is the node's own; each further one is a side
 * result, which reads the node. */
#ifndef INGOT_TARGET_CUDA_LAUNCH_H
#define INGOT_TARGET_CUDA_LAUNCH_H

#include "graph/graph.h"
#include "loop/stmt.h"

enum {
    WARP_LANES = 32,
    VECTOR_WIDTH = 8,   /* the columns that an epilogue visits at once */
    SLAB_COLUMNS = 32,  /* those of four lanes, within which packed weights are interleaved */
    OPERAND_BYTES = 16, /* the alignment of every row that the tensor cores are fed */
    CELL_BYTES = 16,    /* of scratch, for each result of a reduction */
};

/* The anchor's result as a batch of matrices, and the variables that say where in them a value is.
 */
typedef struct {
    int64_t batches, rows, columns;
    Expr *batch, *row, *column;
} Frame;

/* How the elements for a vector of columns lie in memory. */
typedef enum { PATTERN_UNIFORM, PATTERN_VECTOR, PATTERN_SCATTERED } Pattern;

/* A tensor that the epilogue reads or writes. */
typedef struct {
    const Node *node; /* an input or a result of the launch */
    Expr *offset;     /* in its elements, by the frame's variables */
    Pattern pattern;
    bool by_row, by_column; /* whether the offset varies with each */
    Expr *value;            /* the variable that is loaded, stored or reduced */
    bool is_logit;          /* stored for a softmax */
    int64_t terms;          /* of each result of a reduction; 0 for anything else */
    ScalarOp combine;
} Transfer;

typedef LIST(Transfer) Transfers;

typedef struct {
    int rows, columns, stages, cluster;
} Tile;

/* An operand of a product, in elements. One stride is 1, and `leading` is the other. */
typedef struct {
    int64_t offset, leading, inner_batch, outer_batch;
    bool along_depth;
} Matrices;

typedef struct {
    int64_t size, result_size, taps, stride, dilation, padding;
} ImageAxis;

typedef enum {
    LAUNCH_GEMM_SM80,
    LAUNCH_GEMM_SM90,
    LAUNCH_CONVOLUTION,
    LAUNCH_SOFTMAX,
    LAUNCH_NORMALIZE,
} LaunchKind;

typedef struct {
    LaunchKind kind;
    int64_t macs;
    Frame frame;

    /* Products and convolutions, whose two operands are the first inputs. */
    Tile tile;
    int64_t depth, columns; /* as padded; a convolution's depth is the channels of a group */
    int64_t inner_batches;
    Matrices a, b;
    bool interleaved, padded;
    int64_t images;
    ImageAxis down, across;
    bool within_taps;

    /* Softmax and normalisation. */
    Transfer source;
    int lanes;
    double epsilon;

    Expr *anchor; /* the variable for the anchor's own value */
    Transfers loads, stores;
    Block body; /* declares the epilogue's values */
} Launch;

extern const Operator op_launch;

/* Adds a launch whose results have these types, and sets the node of each of its stores. */
void build_launch(Graph *g, Launch *launch, Node *const *in, int input_count, const Type *types,
                  Node **results);
const Launch *launch_of(const Node *node);
bool launch_is_by_rows(const Launch *launch);
/* As the report has it: "gemm_sm90:128x128:padded". */
const char *launch_name(Context *cx, const Launch *launch);

/* Whether the runtime has this reduction, across the lanes of a warp and in an epilogue. */
bool warp_can_combine(ScalarOp combine);

/* Finds the pattern, and what the offset varies with. */
Transfer transfer_at(const Frame *frame, Expr *offset);

/* The epilogue as a Graphviz cluster. */
void launch_draw(Text *text, const Node *node, const char *prefix);

#endif
