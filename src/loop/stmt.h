/* Statements of the loop IR. */
#ifndef INGOT_LOOP_STMT_H
#define INGOT_LOOP_STMT_H

#include "loop/expr.h"

typedef struct Stmt Stmt;

typedef struct {
    Stmt *first, *last;
} Block;

/* Only a matter of speed: a target may run any loop serially. */
typedef enum { LOOP_SERIAL, LOOP_VECTOR, LOOP_UNROLLED, LOOP_PARALLEL } LoopMode;

typedef enum {
    STMT_FOR,
    STMT_IF,
    STMT_DECLARE,
    STMT_ASSIGN,
    /* The run fails with the message `text` unless `condition` holds. A target that cannot stop on
     * the spot runs `body` instead, which the planner fills, and goes on: no access relies on it.
     */
    STMT_ASSERT,

    /* Only users' scripts have the rest. Their layers may also write, and read back, several of
     * their arguments. */

    /* The contents of `buffer` are undefined from here on. Its memory is an argument of the layer
     * like any other, so a target need do nothing. */
    STMT_ALLOCATE,
    /* Declares `call.result` as what the C function `text` returns. A target that cannot call C
     * must refuse the model. */
    STMT_CALL,
} StmtKind;

struct Stmt {
    StmtKind kind;
    Stmt *next;
    Block body;        /* of a FOR, an IF or an ASSERT */
    const char *text;  /* as above; for a FOR, the GPU axis that a script binds it to, or NULL */
    int threads;       /* that share a LOOP_PARALLEL, or may meet at an ASSERT; 0 is as 1 */
    bool guards_loads; /* a script's IF, so that data may decide whether its body reads memory */
    bool of_index;     /* an ASSERT that the compiler added, about an index */
    union {
        struct {
            Expr *counter, *first, *last; /* first <= counter < last */
            bool independent;             /* no trip depends on another, but for `total` */
            Expr *total;                  /* a variable that the trips add to, or NULL */
            LoopMode mode;
        } loop;
        Expr *condition;
        struct {
            Expr *place; /* a variable or, in an ASSIGN, a load */
            Expr *value;
        } set;
        const Buffer *buffer;
        struct {
            Expr *result;
            Expr **arguments;
            int count;
        } call;
    };
};

Stmt *block_append(Context *cx, Block *block, Stmt stmt);
Stmt *block_prepend(Context *cx, Block *block, Stmt stmt);

/* Removes declarations that nothing reads, which range folding leaves behind. */
void block_prune(Context *cx, Block *block);

/* Makes each index into a ring a remainder. A ring of one row then needs no variable for it. */
void block_wrap_rings(Context *cx, Block *block);

/* Chooses the loops to vectorise, and unrolls any very short ones inside them. */
void block_vectorize(Block *block);
/* Moves a test that all the trips of a vectorised loop share outside it. */
void block_unswitch(Context *cx, Block *block);

/* These call `visit` on every expression, subexpressions included. */
typedef void Visit(const Expr *expr, void *data);

void expr_visit(const Expr *expr, Visit *visit, void *data);
/* What the statement itself reads, and not its body. */
void stmt_visit(const Stmt *stmt, Visit *visit, void *data);
void block_visit(const Block *block, Visit *visit, void *data);

/* Calls `visit` on every statement, each before those in its body. */
void block_walk(const Block *block, void (*visit)(Stmt *stmt, void *data), void *data);

bool expr_has_load(const Expr *expr);
bool block_has_load(const Block *block);
bool block_has_kind(const Block *block, StmtKind kind);
/* Whether the block assigns to a variable or a buffer that `expr` reads. */
bool block_changes(const Block *block, const Expr *expr);
/* Whether the next statement is an IF that runs exactly when this IF does not. */
bool stmt_has_else(const Stmt *stmt);

#endif
