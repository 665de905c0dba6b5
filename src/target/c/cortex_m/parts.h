/* Cuts a grouped or transposed convolution into the ordinary ones of runtime/portable/parts.h. */
#ifndef INGOT_TARGET_C_CORTEX_M_PARTS_H
#define INGOT_TARGET_C_CORTEX_M_PARTS_H

#include "shapes/cortex_m/parts.h"
#include "target/c/cortex_m/convolution.h"

typedef struct {
    /* As a group sees it in each run, with the taps of the largest phase and channels in bytes. */
    Image image;
    int64_t groups; /* each may be a few of the model's, with zeros where they do not meet */
    int64_t phase_count;
    Phase *phases;          /* their depths count weights */
    int64_t filters, lanes; /* of a part, and those in whole tiles */
    int64_t terms, depth;   /* the largest depth */
    Product product;        /* int8 weights as [part][lane][term][y][x][channel], up to `depth` */
    int64_t *channels;      /* the result that each lane of each part adds up */
    int64_t cost;           /* instructions, roughly */
} Parts;

/* Whether `node` is a product with constant weights that can be cut so. One part is enough. */
bool has_parts(const Node *node);
Parts parts_of(const Match *match, const Tile *tile);
int64_t parts_lanes(const Parts *parts);

typedef struct {
    const PartsShape *parts; /* NULL for one part */
    const WindowShape *window;
    int8_t *weights; /* to be filled, one part after another */
} PartsCall;

/* Names the call of `function`, in `file`, and passes all up to the weights. The kernel counts its
 * depth in units of which a weight has `depth_unit`. */
PartsCall layer_parts(LayerBuilder *layer, const Match *match, const Parts *parts, const char *file,
                      const char *function, int64_t depth_unit);

/* The words that a lane has in each table. */
typedef struct {
    int64_t bias, scales;
} LaneWords;

/* Says how far apart the parts lie in the tables, which goes by the form. */
void layer_part_tables(LayerBuilder *layer, PartsCall call, const Parts *parts, Choice form,
                       LaneWords general, LaneWords quick);
/* Passes the result and the scratch. */
void layer_parts_result(LayerBuilder *layer, PartsCall call, const Parts *parts, int64_t bytes);

#endif
