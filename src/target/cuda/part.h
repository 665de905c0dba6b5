/* What a launch can compute after its anchor. Each such part is a function of one element of the
 * anchor, so it has an index by that element's place. plan/layer/epilogue.c offers the nodes. */
#ifndef INGOT_TARGET_CUDA_PART_H
#define INGOT_TARGET_CUDA_PART_H

#include "plan/layer/epilogue.h"
#include "target/cuda/launch.h"

/* An elementwise operation, a reshape, a transpose, a reduction or its cast, or the anchor. */
typedef struct {
    const Node *node;
    Index at;
    const Node *reduction; /* that this is the result of, or NULL */
} Part;

/* Takes any anchor that has a tuned kernel. It builds no layer, since each of its matches becomes
 * a launch before there is a plan. */
extern const Kernel kernel_anchor;

/* For a match of that kernel. A node that it did not take has no part. */
Frame frame_of(const Match *match);
const Part *part_of(const Match *match, const Node *node);

#endif
