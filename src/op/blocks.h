/* Moves square blocks of a channels-last image into its channels, and back. */
#ifndef INGOT_OP_BLOCKS_H
#define INGOT_OP_BLOCKS_H

#include "op/view.h"

/* Reshapes to `split`, transposes, and reshapes to `joined`. */
Node *build_rearranged(Graph *g, Node *x, Type split, AxisOrder order, Type joined);

/* `size / block`, or a refusal if that is not whole. */
Size whole_blocks(Graph *g, Size size, int64_t block);

/* The channels of the deep image count rows, columns and then the other image's channels; with
 * `channels_outermost` they count those first. */
Node *build_space_to_depth(Graph *g, Node *image, int64_t block, bool channels_outermost);
Node *build_depth_to_space(Graph *g, Node *image, int64_t block, bool channels_outermost);

#endif
