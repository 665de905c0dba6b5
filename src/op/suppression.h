/* Non-maximum suppression: boxes are picked from the highest score down, and one that overlaps a
 * picked box too much is dropped. A box is its two low coordinates and then its two high ones.
 * Overlap is intersection over union. Of equal scores, the earlier box goes first. */
#ifndef INGOT_OP_SUPPRESSION_H
#define INGOT_OP_SUPPRESSION_H

#include "op/selection.h"

extern const Operator op_suppression, op_soft_suppression;

/* From boxes [..., 4] that are any two opposite corners. */
Node *build_ordered_corners(Graph *g, Node *boxes);

/* The last three are scalars. The limit is an integer, and the rest are float32. */
typedef struct {
    Node *boxes, *scores;
    Node *limit; /* the most to pick for one class of one image */
    Node *overlap_threshold;
    Node *score_threshold; /* only scores above it count */
    bool fills_up;         /* items past the last pick are 0, so that all may be read */
} Candidates;

/* For boxes [images, count, 4] and scores [images, classes, count], gives row-major positions in
 * the scores. An overlap above the threshold drops a box. The score threshold may be NULL. */
Selection build_suppression(Graph *g, Candidates candidates);

typedef struct {
    Node *positions, *scores; /* [length], with zeros after the first `count` */
    Node *count;
} SoftSelection;

/* Soft suppression (Bodla et al., 2017), of boxes [count, 4] with scores [count]. An overlap that
 * reaches the threshold drops a box, and if the scalar `sigma` is positive, a lesser one scales its
 * score by exp(-overlap^2 / (2 sigma)). A picked box is itself dropped only by that rule, so one
 * with no area is picked again. `length` stands for the limit. */
SoftSelection build_soft_suppression(Graph *g, Candidates candidates, Node *sigma, Size length);

#endif
