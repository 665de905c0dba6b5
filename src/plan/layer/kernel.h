/* The contract between the planner and a target's tuned kernels. A kernel claims an anchor and as
 * much of what follows as it can do in registers; whatever no kernel claims becomes loop IR. */
#ifndef INGOT_PLAN_LAYER_KERNEL_H
#define INGOT_PLAN_LAYER_KERNEL_H

#include "graph/uses.h"
#include "plan/layer/shape.h"
#include "plan/module/twins.h"
#include "plan/plan.h"

typedef struct Kernel Kernel;
typedef struct PlanTarget PlanTarget;

typedef struct {
    const PlanTarget *target;
    int threads;
    bool winograd;
    bool reuse_memory;
    bool dump_tensors;
    int64_t ram; /* the budget for arena and state, or 0 */
    Precision precision;
    Graphs other_entries; /* with which this one should pack and store its constants alike */
    bool sizes_vary;      /* somewhere in the graph; the planner sets this */
} PlanOptions;

/* How a kernel packs a constant matrix, so that a gather can read its table from the same bytes. */
typedef struct Packing Packing;

struct Packing {
    Type type; /* of the packed weights, which are row-major */
    Expr *(*read)(Context *cx, const Packing *packing, const Buffer *packed, Expr *filter,
                  Expr *depth);
    Storage *storage; /* made by the first layer that reads it */
    const void *data; /* NULL unless the product is in another entry */
};

typedef struct EpilogueSearch EpilogueSearch;

typedef struct {
    Context *cx;
    const PlanOptions *options;
    const Uses *uses;
    EpilogueSearch *search; /* NULL if no other match competes for nodes */

    const Kernel *kernel;
    const Node *anchor;
    const Node *result;          /* the last node that the kernel computes */
    LIST(const Node *) covered;  /* every node that it computes */
    LIST(const Node *) operands; /* what it reads from memory, where each must be row-major */
    void *details;               /* from the kernel's `match` to its `build` */

    /* The products with the same weights, the anchor among them, and the gathers from those. The
     * weights are stored once if every one of the products packs them to the same bytes. */
    Sharers sharers;
    Packing *packing; /* NULL unless a gather reads the packed weights */

    /* A kernel's `match` may have threads share its columns instead of its rows, in so many parts.
     * Its shape then takes the variable `part`, and no epilogue follows it. */
    int column_parts;
} Match;

struct Kernel {
    const char *name;
    bool (*accepts)(const PlanOptions *options, const Node *anchor);
    /* Takes the nodes after the anchor that it can, and lists its operands. */
    void (*match)(Match *match);
    /* Packs the weights and describes the call. */
    void (*build)(LayerBuilder *layer, const Match *match);
    /* Optional, and asked only of a matrix product: how `build` will pack the matrix, or NULL if
     * its values cannot be read back. */
    Packing *(*packing)(const Match *match);
    /* Optional, for compressed weights: whether float ones would be several times quicker. */
    bool (*is_slow)(const Node *anchor);

    /* Its rows divide the result into equal runs of whole pixels, so that generated code can finish
     * each band while it is in cache. */
    bool takes_epilogue;
    /* It can leave gaps between pixels, and so write straight into a concatenation. */
    bool writes_strided;
    /* It is written for anchors whose sizes vary too. Otherwise it is not asked about those. */
    bool any_size;
    /* It stores float weights in 16 bits. */
    bool packs_halves;
};

/* When a target's layers may run a few rows at a time, to save memory. */
typedef enum {
    CHAIN_NEVER,
    CHAIN_FOR_BUDGET,
    CHAIN_WHEN_CHEAP, /* without a budget too, as suits a microcontroller */
} ChainPolicy;

/* The part of a target that the planner needs. A device has one too. */
struct PlanTarget {
    const Kernel *const *kernels; /* best first; the last is NULL */
    int64_t alignment;
    bool vectorizes;     /* generated loops */
    bool unswitches;     /* those too, for a compiler that would not: see block_unswitch */
    const void *details; /* for the target's own kernels and emitter */
    ChainPolicy chains;
    bool sums_exactly;  /* so that long sums need no blocks */
    const char *device; /* of every layer, as the report names it; NULL is the processor */
    /* Optional: a last pass of the target's own. `imported` still has the weights' names. */
    Graph *(*prepare)(const Graph *graph, const Graph *imported, const PlanOptions *options);
    bool stops_at_assertions;  /* as Python does, so that the plan need not record them */
    bool transposes_constants; /* its loops may read a matrix from the bytes of its transpose */
    /* The filters that it wants abreast in compressed weights, or 0 to have those expanded. */
    int compressed_width;
    /* For code that chooses when it runs: the instruction sets from the best to the least, then
     * NULL. Each builds the layers of its own kernels, from this target's matches. */
    const PlanTarget *const *variants;
    /* Optional: the same with fewer kernels, for a budget that their scratch would break. */
    const PlanTarget *leaner;
};

/* The first kernel that takes `node` as its anchor, or NULL. */
const Kernel *kernel_for(const PlanOptions *options, const Node *node);

/* The node that alone reads the result so far and keeps its shape, or NULL. */
const Node *match_next(const Match *match);
void match_take(Match *match, const Node *next);
void match_read(Match *match, const Node *operand);
/* Reads all of the anchor's inputs. */
void match_read_inputs(Match *match);

/* For `build`. Arguments are added in the order of the kernel function's own. A function
 * that takes a shape is named with LAYER_CALL instead. */
void layer_call(LayerBuilder *layer, const char *file, const char *function);
/* A NULL operand is passed as a null pointer. */
void layer_operand(LayerBuilder *layer, const char *name, const Node *operand);
/* The same, for one that is read at each position just before the result is written there. */
void layer_overwritable_operand(LayerBuilder *layer, const char *name, const Node *operand);

/* Row y of each result image reads `reach` rows of the operand's image, from y * stride - before.
 */
typedef struct {
    int64_t height, result_height;
    int64_t stride, before, reach;
} RowWindow;

/* For kernels that can run row by row. Their rows are image rows, counted through the batch, and
 * layer_rows comes first. These set the field `held`, whose value is settled later: the kernel
 * finds row r at place r % held. A call must touch no other rows than its own, and can keep nothing
 * in scratch, for calls come in any size and order. */
void layer_ring_operand(LayerBuilder *layer, const char *name, const Node *operand,
                        RowWindow window, ShapeField held);
/* The same, where the window slides over rows that lie `spread` apart, as in a WindowAxis. */
void layer_spread_operand(LayerBuilder *layer, const char *name, const Node *operand,
                          RowWindow window, int64_t spread, ShapeField held);
/* For the ring operand just added, if no window says which rows each row reads. */
void layer_rows_reached(LayerBuilder *layer, const Range *reached);
void layer_ring_result(LayerBuilder *layer, ShapeField held);
/* Says that the operand just added is read at each position before the result is written there. */
void layer_overwritable(LayerBuilder *layer);
/* Instructions, roughly: for all rows in one call, and what each further call adds, on average, in
 * setting up and in partly filled tiles. --ram weighs plans by them. */
void layer_cost(LayerBuilder *layer, int64_t all_rows, int64_t further_call);

/* Returns zeroed memory for the kernel to fill. No elements is a null pointer. */
void *layer_constant(LayerBuilder *layer, const char *name, Use use, DType dtype, int64_t count);
/* Passes a place in an earlier argument, so many elements from its start. */
void layer_pass_within(LayerBuilder *layer, const char *name, int64_t elements);
/* Says that the constant just added decides addresses, so no program may pass another. */
void layer_keep_in_code(LayerBuilder *layer);
/* As layer_constant, for the anchor's weights, in a kernel that has a `packing`. */
void *layer_weights(LayerBuilder *layer, const Match *match, DType dtype, int64_t count);
void layer_result(LayerBuilder *layer);
void layer_scratch(LayerBuilder *layer, int64_t bytes);
/* No call gets more rows than `band`. Nor is the kernel called if its result is empty. */
void layer_rows(LayerBuilder *layer, Size rows, Size band);
/* Threads divide the rows at multiples of this, where the kernel works on several at once. */
void layer_row_unit(LayerBuilder *layer, int64_t rows);
/* Threads may get as few rows as this at a time. Without it, a kernel that multiplies gets bands.
 */
void layer_efficient_rows(LayerBuilder *layer, int64_t rows);
/* Whether threads will share the rows of such a layer. */
bool is_worth_threads(int64_t macs, Type result);
Context *layer_context(const LayerBuilder *layer);
/* Elements from one pixel of the result to the next. */
Size layer_result_stride(const LayerBuilder *layer);

#endif
