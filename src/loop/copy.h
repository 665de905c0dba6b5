/* Copies a loop program. Every range is derived anew from the statements alone, and whatever those
 * ranges decide is folded. So a program and its text, read back, settle to the same thing. */
#ifndef INGOT_LOOP_COPY_H
#define INGOT_LOOP_COPY_H

#include "loop/facts.h"

typedef struct Copier Copier;

/* Makes the copy of a load, given that of its index. The copier's facts are at the load. */
typedef Expr *CopyAccess(Copier *copier, const Expr *load, Index at);

/* All but `cx` may be left zeroed. A copier serves one program. */
struct Copier {
    Context *cx;
    void *owner;
    CopyAccess *access;
    const char *(*rename)(Copier *copier, const char *variable);

    Block *block; /* where the statement being copied will go; `access` may add others first */
    Facts facts;
    Table replacements; /* variables to expressions, and buffers to buffers */
    Table assigned;
};

void copier_replace(Copier *copier, const void *variable_or_buffer, const void *replacement);
/* The buffer's replacement, or itself. */
const Buffer *copier_buffer(const Copier *copier, const Buffer *buffer);

Expr *copier_expr(Copier *copier, Expr *expr);
Block block_copy(Copier *copier, const Block *block);
/* Copies and prunes until that changes nothing. `access` may be NULL. */
Block block_settled(Context *cx, Block block, void *owner, CopyAccess *access);

#endif
