/* Turns nodes into loop IR. Reading a node that is stored in memory gives a load; reading any other
 * computes it in place, which is all that fusion amounts to. */
#ifndef INGOT_GRAPH_LOWER_H
#define INGOT_GRAPH_LOWER_H

#include "base/list.h"
#include "base/table.h"
#include "graph/node.h"
#include "loop/index.h"
#include "loop/stmt.h"

/* Gives the buffer that holds `node`, or NULL if the node is to be computed in place. */
typedef const Buffer *FindBuffer(void *owner, const Node *node);
/* Reads an element of `node` from `buffer`, which holds it in an order of its own; or gives NULL.
 */
typedef Expr *ReadPacked(Lowering *lw, const Node *node, const Buffer *buffer, Index at);
/* Opens a loop over those of a result's `rows` that the code is called for. */
typedef Expr *OpenRows(Lowering *lw, const char *name, Size rows);
/* Gives memory that lasts while the code runs. */
typedef const Buffer *NewScratch(void *owner, const char *name, Type type);

/* Gives a value that the code reads from its weights, once for each key; or NULL if it cannot. */
typedef Expr *ReadNumber(void *owner, const void *key, DType dtype, Value value);

typedef struct {
    const Node *node;
    Index at;
    Expr *value;
} Computed;

struct Lowering {
    Context *cx;
    FindBuffer *find_buffer;
    ReadPacked *read_packed; /* optional */
    OpenRows *open_rows;     /* optional */
    bool prefers_rows;       /* to long runs of memory, since layers may take turns */
    NewScratch *new_scratch; /* NULL if the program will be evaluated */
    ReadNumber *read_number; /* only with --weights runtime */
    void *owner;
    bool sums_exactly; /* as in fixed point, where no sum drifts */
    Block program;
    LIST(Stmt *) open;       /* the loops and conditions around the next statement */
    LIST(Computed) computed; /* values that are in scope there */
    LIST(int) computed_marks;
    Table names;
};

Lowering *lowering_new(Context *cx, FindBuffer *find_buffer, void *owner);
Block lowering_finish(Lowering *lw);

/* Writes every element of `node`, by its definition, to `result`. */
void lower_node(Lowering *lw, const Node *node, const Buffer *result);

/* For operators' definitions. */
/* As an int32, an attribute that is replaceable and that `dtype` holds: a zero point or a bound. */
Expr *lower_attribute(Lowering *lw, const int64_t *attribute, DType dtype);
Expr *lower_read(Lowering *lw, const Node *node, Index at);
Expr *lower_read_broadcast(Lowering *lw, const Node *node, Index at);

/* Each of these opens a level that lower_close_to ends. A loop of one trip gives a literal. */
Expr *lower_for(Lowering *lw, const char *name, Size extent);
Expr *lower_for_range(Lowering *lw, const char *name, Expr *first, Expr *last);
Index lower_for_each(Lowering *lw, Type type);
/* For a `fill` that makes each position of its result's first axis apart from the others, so that
 * threads and chains can divide it. All that it stores must be inside such loops. */
Expr *lower_for_rows(Lowering *lw, Size rows);
void lower_if(Lowering *lw, Expr *condition);
int lower_level(const Lowering *lw);
void lower_close_to(Lowering *lw, int level);
/* Promises that the trips of the innermost open loop do not depend on one another. */
void lower_mark_independent(Lowering *lw);

/* Memory for a `fill` to work in, with room for sizes at their bounds. It starts as junk. Such a
 * fill cannot also use lower_for_rows. */
const Buffer *lower_scratch(Lowering *lw, const char *name, Type type);

/* A name for `value`, so that it is computed once. */
Expr *lower_let(Lowering *lw, const char *name, Expr *value);
/* A variable that may be assigned to. */
Expr *lower_variable(Lowering *lw, const char *name, Expr *initial);
void lower_assign(Lowering *lw, Expr *variable, Expr *value);
void lower_store(Lowering *lw, const Buffer *buffer, Index at, Expr *value);
/* Makes the run fail, as at a bad index, unless `condition` holds. */
void lower_check(Lowering *lw, Expr *condition, const char *cause);
/* total = total op value, in any order. `total` was declared at `level` with the identity of `op`,
 * and nothing else assigns to it. */
void lower_accumulate(Lowering *lw, int level, ScalarOp op, Expr *total, Expr *value);

#endif
