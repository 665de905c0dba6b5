#include "target/c/kernels/tiling.h"

#include <math.h>

#include "base/integer.h"

enum {
    MAX_TILE_ROWS = 10, /* each may need a general register for its address */
    MAX_TILE_VECTORS = 8,
    SUMS_IN_FLIGHT = 10, /* two multipliers with a latency of four or five cycles */
};

/* Relative time for one step of depth over all pixels and filters. A load is charged even where it
 * would hide behind the multiplications, and much more so for weights that outgrow the first cache.
 */
static double tile_cost(const Isa *isa, const Tiling *tiling, const Work *work)
{
    int64_t tiles = divide_up(work->pixels, tiling->rows);
    double rows = fmax((double)work->pixels / (double)tiles, (double)tiling->rows - 1);
    double vectors = (double)tiling->vectors;
    double weight_cost = work->filter_bytes * 2 * isa->lanes > NEAR_CACHE_BYTES ? 4 : 1;
    double step = fmax(fmax(rows * vectors, SUMS_IN_FLIGHT), rows + vectors);
    return (double)(tiles * tiling->blocks) * (step + (rows + weight_cost * vectors) / 4);
}

Tiling tiling_choose(const Isa *isa, Work work)
{
    int64_t pixels = work.pixels, groups = work.groups, filters = work.filters, spare = work.spare;
    Tiling best = {0};
    for (int64_t vectors = 1; vectors <= MAX_TILE_VECTORS; vectors++) {
        /* A single row uses each weight once, and so holds none. */
        int64_t room = clamped((isa->registers - spare - vectors - 1) / vectors, 1, MAX_TILE_ROWS);
        int64_t width = vectors * isa->lanes;
        Tiling tiling = {
            divide_up(pixels, divide_up(pixels, room)), vectors, groups, filters, true, width,
            groups * divide_up(filters, width)};
        if (!best.rows || tile_cost(isa, &tiling, &work) < tile_cost(isa, &best, &work))
            best = tiling;
    }
    return best;
}

/* The most rows whose input fits in `bytes`, evened out over the image. */
static int64_t rows_within(const Image *image, size_t element_size, int64_t bytes)
{
    int64_t row_bytes =
        image_span(&image->x, image->x.out) * image->channels * (int64_t)element_size;
    int64_t rows = (bytes / row_bytes - window_reach(image->y.window)) / image->y.window.stride + 1;
    return divide_up(image->y.out, divide_up(image->y.out, larger(rows, 1)));
}

Tiling tiling_for_product(const Isa *isa, const Product *product, size_t input_size,
                          size_t weight_size, int spare, int64_t *band)
{
    const Image *image = &product->image;
    const Filters *filters = &product->filters;
    int64_t weight_bytes = filters->count * filters->depth * image->y.window.size *
                           image->x.window.size * (int64_t)weight_size;
    bool weights_stay = weight_bytes > FAR_CACHE_BYTES;
    /* Short bands would stage the rows that they share again and again. */
    int64_t fewest = larger(4 * (window_reach(image->y.window) - 1), divide_up(64, image->x.out));
    *band = rows_within(image, input_size, FAR_CACHE_BYTES);
    if (!weights_stay)
        *band = smaller(*band, larger(rows_within(image, input_size, NEAR_CACHE_BYTES), fewest));
    *band = divide_up(image->y.out, divide_up(image->y.out, *band));

    Tiling tiling = tiling_choose(isa, (Work){*band * image->x.out, filters->groups,
                                              filters->count / filters->groups,
                                              weight_bytes / filters->count, spare});
    tiling.weights_stay = weights_stay;
    if (image->x.out == 1 && *band < image->y.out)
        *band = round_up(*band, tiling.rows);
    return tiling;
}

Tiling tiling_by_vector(const Isa *isa, int64_t channels)
{
    return (Tiling){1, 1, 1, channels, false, isa->lanes, divide_up(channels, isa->lanes)};
}

int64_t tiling_lanes(const Tiling *tiling, int64_t block)
{
    int64_t before = block % (tiling->blocks / tiling->groups) * tiling->width;
    return smaller(tiling->filters - before, tiling->width);
}

int64_t tiling_filter(const Tiling *tiling, int64_t block, int64_t lane)
{
    int64_t in_group = tiling->blocks / tiling->groups;
    int64_t filter = block % in_group * tiling->width + lane;
    return filter < tiling->filters ? block / in_group * tiling->filters + filter : -1;
}

void layer_tiling(LayerBuilder *layer, const Tiling *tiling)
{
    layer_integer(layer, "tiling.rows", tiling->rows);
    layer_integer(layer, "tiling.vectors", tiling->vectors);
    layer_integer(layer, "tiling.groups", tiling->groups);
    layer_integer(layer, "tiling.filters", tiling->filters);
    layer_integer(layer, "tiling.weights_stay", tiling->weights_stay);
}
