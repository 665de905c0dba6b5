/* Convolutions, and products of many rows, with 16-bit weights. */
#include "shapes/block_tiles.h"

#include "base/integer.h"
#include "op/block_product.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/convolution_f32.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/half_weights.h"
#include "target/c/kernels/kernels.h"

enum {
    /* With fewer, most of a tile would be idle. */
    LEAST_PIXELS = 16,
    LEAST_ROWS_OF_THREAD = 32,
    /* Scratch has room for whole filters, and a deeper block of them would not stay in cache. */
    MAX_DEPTH = 8192,
    /* Each call widens the weights again, which takes about as long as two or three pixels. */
    PIXELS_FOR_LARGE_WEIGHTS = 128,
    PIXELS_FOR_SMALL_WEIGHTS = 256,
};

/* Threads share the rows. So block_product_f32, whose threads share the filters, keeps a product
 * that has few, or may have in some run. */
static bool tiles_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    if (!half_product_of(node, &product) || block_matrix_of(node).format.depth > MAX_DEPTH)
        return false;
    int64_t pixels = product.image.y.out * product.image.x.out;
    if (node->op == &op_block_convolution)
        return pixels >= LEAST_PIXELS;
    return !node->varies && pixels >= (int64_t)LEAST_ROWS_OF_THREAD * larger(options->threads, 1);
}

static void lengthen_band(Band *band, const Image *image, const Tiling *tiling)
{
    if (size_varies(image->x.out))
        return;
    int64_t pixels = tiling->weights_stay ? PIXELS_FOR_LARGE_WEIGHTS : PIXELS_FOR_SMALL_WEIGHTS;
    int64_t all = size_bound(image->y.out), rows = divide_up(pixels, image->x.out);
    if (band->rows >= rows)
        return;
    band->rows = divide_up(all, larger(all / rows, 1));
    band->staged = image_staged_elements(image, band->rows);
}

static void tiles_build(LayerBuilder *layer, const Match *match)
{
    Product product = half_product_actual(match->cx, match->anchor);
    const Image *image = &product.image;
    Band band;
    Tiling tiling = tiling_for_product(match, &product, sizeof(float), sizeof(float), 0, &band);
    /* Each block is widened into a panel of its own, for tiles of one width. */
    tiling.panel = tiling.vectors;
    memset(tiling.short_vectors, 0, sizeof tiling.short_vectors);
    lengthen_band(&band, image, &tiling);
    BlockMatrix weights = block_matrix_of(match->anchor);

    const BlockTilesF32 *all =
        LAYER_CALL(layer, "kernels/block_tiles_f32.h", "block_tiles_f32", BlockTilesF32);
    const ConvolutionF32 *shape = SHAPE_PART(layer, all, convolution);
    layer_convolution(layer, shape, match, image, &tiling, band);
    SHAPE_SET_SYMBOL(layer, all, held, block_held_as(weights.codes));
    layer_rows(layer, image_all_rows(match->cx, image), band.rows);

    layer_operand(layer, "input", match->anchor->in[0]);
    layer_half_weights(layer, match, &tiling);
    layer_finish_arguments(layer, match, &tiling);
    int64_t widened =
        (tiling.weights_stay ? 1 : tiling.blocks) * tiling.width * weights.format.depth;
    layer_scratch(layer,
                  (widened + (image_is_padded(image) ? band.staged : 0)) * (int64_t)sizeof(float));
}

const Kernel kernel_block_tiles_f32 = {
    .name = "block_tiles_f32",
    .accepts = tiles_accepts,
    .match = half_match,
    .build = tiles_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
