/* Pure scalar expressions of the loop IR. Every integer expression knows its range, which removes
 * bounds tests that cannot fail and lets emitters print plain arithmetic where nothing can wrap. */
#ifndef INGOT_LOOP_EXPR_H
#define INGOT_LOOP_EXPR_H

#include "base/tensor.h"
#include "loop/scalar.h"

typedef struct Expr Expr;

/* A position in a tensor: one int32 expression for each axis. */
typedef struct {
    int rank;
    Expr *at[MAX_RANK];
} Index;

/* Memory that a loop program reads or writes. */
typedef struct {
    const char *name;
    Type type;
    Layout layout;
    Range range; /* of its elements, if they are integers */
    /* Unless `ring_size` is 0, position i of `ring_axis` lies at i % ring_size. */
    int ring_axis;
    int64_t ring_size;
    /* Only the evaluator uses these: the elements, and the type that they are stored in. */
    void *data;
    DType stored;
} Buffer;

typedef enum { EXPR_LITERAL, EXPR_VARIABLE, EXPR_LOAD, EXPR_APPLY } ExprKind;

struct Expr {
    ExprKind kind;
    DType dtype;
    Range range;
    bool may_wrap; /* the mathematical result is not known to fit the type */
    int size;      /* nodes in the tree */
    Value value;   /* of a literal; a variable holds its value here while being evaluated */
    union {
        struct {
            const char *name;     /* a variable is the one Expr that carries its name */
            const Symbol *symbol; /* the size that it holds throughout the layer, or NULL */
        };
        struct {
            const Buffer *buffer;
            const Index *index;
        } load;
        struct {
            ScalarOp op;
            Expr *operands[MAX_SCALAR_ARITY];
        } apply;
    };
};

Buffer *buffer_new(Context *cx, const char *name, Type type);
/* Whether its sizes or its strides do. */
bool buffer_varies(const Buffer *buffer);

Expr *expr_literal(Context *cx, DType dtype, Value value);
Expr *expr_integer(Context *cx, DType dtype, int64_t integer);
Expr *expr_variable(Context *cx, const char *name, DType dtype, Range range);
Expr *expr_load(Context *cx, const Buffer *buffer, Index index);

/* These fold literals and whatever the operands' ranges decide. */
Expr *expr_cast(Context *cx, Expr *operand, DType dtype);
Expr *expr_bit_cast(Context *cx, Expr *operand, DType dtype);
/* What the application `like` does, done to these operands. */
Expr *expr_apply_like(Context *cx, const Expr *like, Expr *const *operands);
Expr *expr_apply(Context *cx, ScalarOp op, Expr *const *operands);
Expr *expr_binary(Context *cx, ScalarOp op, Expr *a, Expr *b);
Expr *expr_select(Context *cx, Expr *condition, Expr *if_true, Expr *if_false);
/* `a op integer`, with the literal in a's type. */
Expr *expr_with(Context *cx, ScalarOp op, Expr *a, int64_t integer);
Expr *expr_clamp(Context *cx, Expr *a, int64_t low, int64_t high);
Expr *expr_not(Context *cx, Expr *a);
/* Whether low <= a <= high. */
Expr *expr_within(Context *cx, Expr *a, int64_t low, int64_t high);

bool expr_is_integer(const Expr *expr, int64_t integer);
bool expr_is(const Expr *expr, ScalarOp op);
bool expr_equal(const Expr *a, const Expr *b);
bool index_equal(const Index *a, const Index *b);

#endif
