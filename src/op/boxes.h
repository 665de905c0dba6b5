/* The boxes of an SSD detector. The model predicts how each differs from its anchor, which is a
 * fixed box given as a centre and a size. */
#ifndef INGOT_OP_BOXES_H
#define INGOT_OP_BOXES_H

#include "graph/graph.h"

extern const Operator op_decode_boxes;

enum { BOX_NUMBERS = 4 };

/* What each number of an encoding is divided by. */
typedef struct {
    double of[BOX_NUMBERS];
} BoxScales;

/* The rows of float32 `encodings` and `anchors` start with y, x, height and width. An encoding has
 * the centre's move, in sizes of the anchor, and the logarithm of the growth. Gives [boxes, 4]: the
 * two low coordinates, and then the two high ones. */
Node *build_decoded_boxes(Graph *g, Node *encodings, Node *anchors, BoxScales scales);

#endif
