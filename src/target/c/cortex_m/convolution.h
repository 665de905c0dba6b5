/* What the kernels that run on the tiles of runtime/portable/convolution.h share. */
#ifndef INGOT_TARGET_C_CORTEX_M_CONVOLUTION_H
#define INGOT_TARGET_C_CORTEX_M_CONVOLUTION_H

#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"

/* These must agree with each core's header. The costs are instructions, as measured. */
typedef struct {
    int64_t pixels, filters, depth; /* a step of the inner loop */
    double step_cost, result_cost, staging_cost;
} Tile;

/* For 8-bit inputs. */
const Tile *tile_of(Core core);
double pixel_cost(const Tile *tile, int64_t filters, int64_t depth, bool is_quick);

/* The same sums, no longer quick if the core's quick tile cannot hold them. */
Sums sums_for_tiles(Sums sums, Core core);
FilterLanes tile_lanes(const Match *match, const Sums *sums);
void pack_filters(int8_t *packed, const Sums *sums, Core core, Range filters, int64_t depth);

/* Sets the method, for an image at its bounds. Returns the scratch that it needs. */
int64_t layer_staging(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                      const Sums *sums, Choice form, const Image *image, int64_t depth);
/* For windows of `depth` bytes. */
int64_t helium_staged_pixels(const Image *image, int64_t depth);

#endif
