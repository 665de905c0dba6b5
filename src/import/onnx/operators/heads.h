/* What the operators of attention share. Heads are laid out [batch, heads, sequence, size], and
 * scores [batch, heads, queries, keys]. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_HEADS_H
#define INGOT_IMPORT_ONNX_OPERATORS_HEADS_H

#include "import/onnx/translation.h"

/* A tensor with 3 axes has this many heads side by side in the last. One with 4 stays as it is. */
Node *heads_split(Call *call, Node *x, int64_t heads);
/* The same, where an attribute gives the number. */
Node *heads_split_by(Call *call, Node *x, const char *attribute);
/* Puts the heads side by side, unless the call's first input has 4 axes. */
Node *heads_merge(const Call *call, Node *x);
/* The input at `position` as a cache of earlier heads like `x`, or NULL if it is left out. */
Node *heads_past(const Call *call, int position, const Node *x);
/* `x` after those. */
Node *heads_after_past(const Call *call, int position, Node *x);

/* Gives sizes that vary the formulas of `shape`, which `x` must broadcast to. */
Node *build_stretched_to(Graph *g, Node *x, Type shape);

/* With the scale of ONNX Runtime's operators, where 0 stands for the usual one. */
Node *scores_of(Call *call, Node *query, Node *key);
/* Applies the attribute `softcap`. */
Node *scores_capped(Call *call, Node *scores);
/* Minus infinity, except where `kept` is true. */
Node *scores_kept(Graph *g, Node *kept, Node *scores);

/* The number of keys in each batch, which is the input at `position`. */
Node *key_counts(const Call *call, int position, Type scores);
Node *key_is_counted(Graph *g, Type scores, Node *counts);
/* Whether each key is no later than its query, which follows `past` earlier ones. */
Node *key_is_causal(Graph *g, Type scores, Node *past);
/* Whether each key is at most `reach` positions before its query. */
Node *key_is_recent(Graph *g, Type scores, Node *past, int64_t reach);

/* Turns the first elements of each head, in pairs. The tables are [batch, sequence, pairs]. */
Node *heads_rotate(Graph *g, Node *x, Node *cosines, Node *sines, bool interleaved);

#endif
