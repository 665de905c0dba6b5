/* Index arithmetic, kept as sums of scaled terms so that the divisions a reshape introduces cancel
 * again. An index is an int32 and is never negative where it is divided or used. */
#ifndef INGOT_LOOP_INDEX_H
#define INGOT_LOOP_INDEX_H

#include "loop/size.h"

Expr *index_literal(Context *cx, int64_t value);
/* a * scale + offset */
Expr *index_affine(Context *cx, Expr *a, Size scale, Size offset);
/* a * scale + b */
Expr *index_scale_add(Context *cx, Expr *a, Size scale, Expr *b);
Expr *index_divide(Context *cx, Expr *a, Size divisor);
Expr *index_remainder(Context *cx, Expr *a, Size divisor);
/* 0 <= a < size */
Expr *index_inside(Context *cx, Expr *a, Size size);

Index index_with(Index index, int axis, Expr *value);
/* The index into an operand of type `type` that is broadcast along its axes of size 1. */
Index index_broadcast(Context *cx, Index index, Type type);

/* The element offset of `index`. */
Expr *index_flatten(Context *cx, Index index, Layout layout);
/* The same, in a buffer that may be a ring. */
Expr *index_in_buffer(Context *cx, Index index, const Buffer *buffer);
/* Sets axes first to last - 1 of `index` from their row-major position among themselves. */
void index_unflatten(Context *cx, Index *index, Type type, int first, int last, Expr *position);

#endif
