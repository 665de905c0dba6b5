/* How far int16 samples can be shifted left before the loudest overflows. */
#ifndef INGOT_OP_HEADROOM_H
#define INGOT_OP_HEADROOM_H

#include "graph/graph.h"

extern const Operator op_headroom;

/* From int16 [length] to an int32 scalar, which is 0 for silence. As in TFLite Micro, the running
 * peak is an int16 too: a sample of -32768 wraps it, and what came before is forgotten. */
Node *build_headroom(Graph *g, Node *samples);

#endif
