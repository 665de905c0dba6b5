/* Statements of the loop IR. */
#ifndef INGOT_LOOP_STMT_H
#define INGOT_LOOP_STMT_H

#include "loop/expr.h"

typedef struct Stmt Stmt;

typedef struct {
    Stmt *first, *last;
} Block;

typedef enum { LOOP_SERIAL, LOOP_VECTOR, LOOP_UNROLLED } LoopMode;

typedef enum { STMT_FOR, STMT_IF, STMT_DECLARE, STMT_ASSIGN } StmtKind;

struct Stmt {
    StmtKind kind;
    Stmt *next;
    Block body; /* of a FOR or an IF */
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
    };
};

Stmt *block_append(Context *cx, Block *block, Stmt stmt);

/* Removes declarations that nothing reads, which range folding leaves behind. */
void block_prune(Context *cx, Block *block);

/* Chooses the loops to vectorise, and unrolls any very short ones inside them. */
void block_vectorize(Block *block);

/* Calls `visit` on every expression in the block, subexpressions included. */
void block_visit(const Block *block, void (*visit)(const Expr *expr, void *data), void *data);

#endif
