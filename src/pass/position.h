/* One position of a tensor, and what an operator reads to compute only that. */
#ifndef INGOT_PASS_POSITION_H
#define INGOT_PASS_POSITION_H

#include "graph/graph.h"

/* With the tensor seen as [outer, length, inner]: the elements at `index` of the middle axis. That
 * stays true through any reshape, such as one that joins a batch with its positions. */
typedef struct {
    Size length, inner;
    int64_t index; /* a negative one counts from the end */
} Position;

/* A length of 1 leaves nothing out. */
#define ALL_POSITIONS ((Position){1, 1, 0})

static inline bool position_is_all(Position position)
{
    return position.length == 1;
}

bool position_equal(Position a, Position b);

/* The axis that the position lies along, or -1 if it spans several. */
int position_axis(Context *cx, Type type, Position position);
/* The type of those elements alone. */
Type position_type(Context *cx, Type type, Position position);
Node *build_position(Graph *g, Node *x, Position position);

/* The one position that a slice takes of its input, or all. */
Position position_sliced(Context *cx, const Node *slice);

/* Whether the node's own operator gives this position of its result from what
 * position_of_input says of each input. */
bool position_passes(Context *cx, const Node *node, Position position);
Position position_of_input(Context *cx, const Node *node, Position position, int input);
/* The same for the result of a branch, in the value that one side gives for it. */
bool position_of_side(Context *cx, Type result, Position position, Type side, Position *found);

#endif
