/* The overlapping frames of a signal. A gather could cut them too, but with an index for each
 * sample of each frame. */
#ifndef INGOT_OP_FRAMES_H
#define INGOT_OP_FRAMES_H

#include "graph/graph.h"

extern const Operator op_frames;

/* From [batch, samples, channels] to [batch, frames, length, channels]: each frame that fits, where
 * one starts at every multiple of `step`. */
Node *build_frames(Graph *g, Node *signal, Size length, int64_t step);

#endif
