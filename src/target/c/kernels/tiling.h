/* Chooses register tiles and bands of rows. runtime/kernels/tile.h describes the terms. */
#ifndef INGOT_TARGET_C_KERNELS_TILING_H
#define INGOT_TARGET_C_KERNELS_TILING_H

#include "shapes/tiling.h"
#include "target/c/kernels/image.h"

/* Sizes that suit the caches of current x86 and Arm cores alike. */
enum { NEAR_CACHE_BYTES = 24 * 1024, FAR_CACHE_BYTES = 256 * 1024 };

typedef struct {
    int64_t rows, vectors;
    int64_t groups;
    Size filters; /* of each group; only matmul_f32 lets them vary */
    bool weights_stay;
    int64_t width, blocks;              /* channels in a block, and blocks in all */
    int64_t panel;                      /* the vectors that are packed side by side */
    int64_t short_vectors[SHORT_TILES]; /* as runtime/kernels/any_rows.h uses them, or all 0 */
} Tiling;

typedef struct {
    int64_t pixels, groups, filters; /* the filters of each group */
    int64_t filter_bytes;
    int spare; /* registers kept free for the multiplication itself */
} Work;

/* What to choose a tile for: the pixels, or plenty if they vary. */
int64_t tiling_pixels(Size pixels);

Tiling tiling_choose(const Isa *isa, Work work);
/* The same, with a number of vectors that is a multiple of this. */
Tiling tiling_choose_multiple(const Isa *isa, Work work, int64_t multiple);

/* The same, for weights that are packed alike however many pixels they meet. */
Tiling tiling_choose_rows(const Isa *isa, Work work);

/* Whether the anchor's weights may meet other numbers of pixels than its own. A matrix is packed
 * as if it did, so that its bytes never depend on its rows. */
bool weights_meet_other_sizes(const Match *match);

static inline int64_t product_weights(const Product *product)
{
    return product->filters.count * product->filters.depth * product->image.y.window.size *
           product->image.x.window.size;
}

typedef struct {
    Size rows;      /* of output, for one call */
    int64_t staged; /* the most elements of input that those need */
} Band;

/* The tile and the band for a product, whose sizes may vary. */
Tiling tiling_for_product(const Match *match, const Product *product, size_t input_size,
                          size_t weight_size, int spare, Band *band);
/* Whether a block's tiles fetch the next block's weights. */
bool tiling_prefetches(const Tiling *tiling, const Image *image, Band band);
bool tiling_has_short(const Tiling *tiling);
/* The tiling in which to lay out the bias and scales: no tile, tall or short, crosses its blocks.
 */
Tiling tiling_for_tables(const Tiling *tiling);
/* The tiling whose blocks are the panels of this one. */
Tiling tiling_by_panel(const Tiling *tiling);

/* For a depthwise kernel, whose blocks are single vectors. */
Tiling tiling_by_vector(const Isa *isa, int64_t channels);
/* The panels of its constant weights. `shared` is the Isa's width for their type. */
Tiling tiling_for_depthwise_weights(const Isa *isa, int shared, int64_t channels);
/* The width of those, as the kernel's shape has it. */
int depthwise_panel(const Isa *isa, int shared);

/* The lanes of a block that hold filters. */
int64_t tiling_lanes(const Tiling *tiling, int64_t block);
/* The filter in one lane of a block, or -1 if that lane is padding. */
int64_t tiling_filter(const Tiling *tiling, int64_t block, int64_t lane);

void layer_tiling(LayerBuilder *layer, const TilingShape *shape, const Tiling *tiling);

#endif
