#include "target/c/kernels/tiling.h"

#include <math.h>

#include "base/integer.h"
#include "op/product.h"

enum {
    ENOUGH_VECTORS = 8,     /* a tile is wider only if its panels do not add up to this */
    VECTORS_FOR_SPARE = 24, /* of weights, for each one of padding that their panels may have */
    MANY_PIXELS = 2520,     /* which tiles of every height fill exactly */
    MAX_ADDRESSES = 11,  /* in general registers: over split panels, each row and vector has one */
    SUMS_IN_FLIGHT = 10, /* two multipliers with a latency of four or five cycles */
};

static bool splits_panels(const Tiling *tiling)
{
    return tiling->vectors % tiling->panel != 0;
}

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
    step += (rows + weight_cost * vectors) / 4;
    /* The cache lines of a split panel are fetched for two blocks. */
    return (double)(tiles * tiling->blocks) * step * (splits_panels(tiling) ? 1.01 : 1);
}

static Tiling tiling_of_width(const Isa *isa, const Work *work, int64_t vectors, int64_t panel)
{
    /* A single row uses each weight once, and so holds none. */
    int64_t for_row = vectors + isa->loads_first;
    int64_t room =
        clamped((isa->registers - work->spare - vectors - 1) / for_row, 1, MAX_TILE_ROWS);
    int64_t rows = divide_up(work->pixels, divide_up(work->pixels, room));
    int64_t width = vectors * isa->lanes, blocks = work->groups * divide_up(work->filters, width);
    return (Tiling){rows, vectors, work->groups, work->filters, true, width, blocks, panel, {0}};
}

static bool is_allowed(const Tiling *tiling)
{
    if (splits_panels(tiling))
        return tiling->vectors <= ENOUGH_VECTORS && tiling->rows + tiling->vectors <= MAX_ADDRESSES;
    return tiling->vectors <= ENOUGH_VECTORS || ENOUGH_VECTORS % tiling->panel;
}

static bool is_better(const Isa *isa, const Work *work, const Tiling *tiling, const Tiling *best)
{
    return is_allowed(tiling) && tile_cost(isa, tiling, work) < tile_cost(isa, best, work);
}

/* The best tile over panels of this width. */
static Tiling choose_panels(const Isa *isa, const Work *work, int64_t panel)
{
    Tiling best = tiling_of_width(isa, work, 1, panel);
    for (int64_t vectors = 2; vectors <= MAX_TILE_VECTORS; vectors++) {
        Tiling tiling = tiling_of_width(isa, work, vectors, panel);
        if (is_better(isa, work, &tiling, &best))
            best = tiling;
    }
    return best;
}

Tiling tiling_choose(const Isa *isa, Work work)
{
    Tiling best = choose_panels(isa, &work, 1);
    best.panel = best.vectors;
    return best;
}

Tiling tiling_choose_multiple(const Isa *isa, Work work, int64_t multiple)
{
    Tiling best = tiling_of_width(isa, &work, multiple, multiple);
    for (int64_t vectors = 2 * multiple; vectors <= ENOUGH_VECTORS; vectors += multiple) {
        Tiling tiling = tiling_of_width(isa, &work, vectors, vectors);
        if (is_better(isa, &work, &tiling, &best))
            best = tiling;
    }
    return best;
}

static int64_t vectors_for_many(const Isa *isa, Work work)
{
    work.pixels = MANY_PIXELS;
    return tiling_choose(isa, work).vectors;
}

/* As wide as the tile for many pixels, or a part of that if the last panel would hold much padding.
 * Few pixels can take several at once. */
static int64_t panel_for_any_size(const Isa *isa, Work work)
{
    int64_t tile = vectors_for_many(isa, work), all = divide_up(work.filters, isa->lanes);
    int64_t panel = tile;
    while (tile % panel || round_up(all, panel) - all > all / VECTORS_FOR_SPARE)
        panel--;
    return panel;
}

Tiling tiling_choose_rows(const Isa *isa, Work work)
{
    int64_t vectors = vectors_for_many(isa, work);
    return tiling_of_width(isa, &work, vectors, vectors);
}

bool weights_meet_other_sizes(const Match *match)
{
    for (int i = 0; match->anchor->op != &op_matmul && i < match->sharers.count; i++)
        if (!type_equal(match->sharers.items[i].node->type, match->anchor->type) ||
            !type_equal(match->sharers.items[i].node->in[0]->type, match->anchor->in[0]->type))
            return true;
    return match->anchor->op == &op_matmul;
}

int64_t tiling_pixels(Size pixels)
{
    return size_varies(pixels) && size_bound(pixels) > MAX_TILE_ROWS ? MANY_PIXELS
                                                                     : size_bound(pixels);
}

/* A run does this for rows that vary. */
static int64_t evened_out(int64_t band, Size rows)
{
    return size_varies(rows) ? smaller(band, size_bound(rows))
                             : divide_up(rows, divide_up(rows, band));
}

/* The most rows whose input has at most this many elements, and at least one. */
static Size rows_within(Context *cx, const Image *image, int64_t elements)
{
    int64_t reach = window_reach(image->y.window);
    Size input =
        size_maximum(cx, size_divide_down(cx, elements, image_staged_row(cx, image)), reach);
    return size_add(
        cx, size_divide_down(cx, size_subtract(cx, input, reach), image->y.window.stride), 1);
}

/* A window that steps over some of its input brings only one part in so many into the cache. */
static int64_t parts_of_input(const Image *image)
{
    if (image_is_padded(image))
        return 1;
    return larger(image->y.window.stride / window_reach(image->y.window), 1) *
           larger(image->x.window.stride / window_reach(image->x.window), 1);
}

/* For rows of a fixed width. */
static int64_t choose_band(const Image *image, int64_t input_size, bool weights_stay)
{
    int64_t room = FAR_CACHE_BYTES / input_size;
    if (weights_stay && input_size == sizeof(float)) /* integers are always staged */
        room *= smaller(parts_of_input(image), 4);
    int64_t far = evened_out(rows_within(NULL, image, room), image->y.out);
    if (weights_stay)
        return far;
    int64_t near =
        evened_out(rows_within(NULL, image, NEAR_CACHE_BYTES / input_size), image->y.out);
    /* Short bands would stage the rows that they share again and again. */
    int64_t fewest = larger(4 * (window_reach(image->y.window) - 1), divide_up(64, image->x.out));
    return evened_out(smaller(far, larger(near, fewest)), image->y.out);
}

/* The narrower that a run's rows are, the more of them go in a band. */
static Band band_by_width(Context *cx, const Image *image, int64_t input_size, bool weights_stay)
{
    int64_t room = FAR_CACHE_BYTES / input_size / (weights_stay ? 1 : 2);
    return (Band){
        rows_within(cx, image, room),
        clamped(room, image_staged_elements(image, 1), image_staged_elements(image, image->y.out))};
}

/* The best width for one tile that takes all of the work's pixels. */
static int64_t short_width(const Isa *isa, const Work *work, int64_t panel)
{
    Tiling best = tiling_of_width(isa, work, 1, panel);
    for (int64_t vectors = 2; vectors <= MAX_TILE_VECTORS; vectors++) {
        Tiling tiling = tiling_of_width(isa, work, vectors, panel);
        if (tiling.rows == work->pixels && is_better(isa, work, &tiling, &best))
            best = tiling;
    }
    return best.vectors;
}

/* Whether tiles of `rows` and `rows - 1` cover every number of pixels in `calls` exactly. */
static bool covers_exactly(int64_t rows, Range calls)
{
    for (int64_t pixels = calls.low; pixels <= smaller(calls.high, rows * rows); pixels++)
        if (pixels < divide_up(pixels, rows) * (rows - 1))
            return false;
    return true;
}

/* The rows of a matrix that one call may get. */
static Range rows_of_calls(const Match *match, int64_t rows, int64_t band)
{
    const Node *node = match->anchor;
    bool shares_rows = !match->column_parts && is_worth_threads(node->op->macs(node), node->type);
    int64_t threads = shares_rows ? match->options->threads : 1;
    return (Range){clamped(rows / threads, 1, band), smaller(divide_up(rows, threads), band)};
}

static void add_short_tiles(const Isa *isa, Work work, Tiling *tiling)
{
    for (work.pixels = 1; work.pixels <= smaller(tiling->rows - 2, SHORT_TILES); work.pixels++)
        tiling->short_vectors[work.pixels - 1] = short_width(isa, &work, tiling->panel);
}

static bool needs_short_tiles(const Match *match, const Product *product, const Tiling *tiling,
                              Size band)
{
    const Image *image = &product->image;
    bool is_matrix = image_axis_is_plain(&image->y) && image_axis_is_plain(&image->x) &&
                     product->filters.groups == 1;
    if (is_matrix && size_varies(image->y.out))
        return !covers_exactly(tiling->rows, (Range){1, band});
    return match->anchor->op == &op_matmul &&
           !covers_exactly(tiling->rows, rows_of_calls(match, image->y.out, band));
}

Tiling tiling_for_product(const Match *match, const Product *product, size_t input_size,
                          size_t weight_size, int spare, Band *band)
{
    Context *cx = match->cx;
    const Isa *isa = isa_of(match->options->target);
    const Image *image = &product->image;
    const Filters *filters = &product->filters;
    int64_t weight_bytes = product_weights(product) * (int64_t)weight_size;
    bool weights_stay = weight_bytes > FAR_CACHE_BYTES, by_width = size_varies(image->x.out);
    *band = by_width ? band_by_width(cx, image, (int64_t)input_size, weights_stay)
                     : (Band){.rows = choose_band(image, (int64_t)input_size, weights_stay)};

    Size rows = by_width ? image->y.out : size_minimum(cx, band->rows, image->y.out);
    Work work = {tiling_pixels(size_multiply(cx, rows, image->x.out)), filters->groups,
                 filters->count / filters->groups, weight_bytes / filters->count, spare};
    int64_t panel = (weight_size == 1 ? isa->integer_panel : isa->float_panel) / isa->lanes;
    if (!panel && weights_meet_other_sizes(match))
        panel = panel_for_any_size(isa, work);
    Tiling tiling = panel ? choose_panels(isa, &work, panel) : tiling_choose(isa, work);
    tiling.weights_stay = weights_stay;
    if (image->x.out == 1 && band->rows < size_bound(image->y.out))
        band->rows = round_up(band->rows, tiling.rows);
    if (!by_width)
        band->staged = image_staged_elements(image, band->rows);
    if (needs_short_tiles(match, product, &tiling, band->rows))
        add_short_tiles(isa, work, &tiling);
    return tiling;
}

bool tiling_prefetches(const Tiling *tiling, const Image *image, Band band)
{
    return tiling->weights_stay && size_bound(band.rows) * size_bound(image->x.out) > tiling->rows;
}

bool tiling_has_short(const Tiling *tiling)
{
    return tiling->short_vectors[0] != 0;
}

Tiling tiling_for_tables(const Tiling *tiling)
{
    if (!tiling_has_short(tiling))
        return *tiling;
    int64_t lanes = tiling->width / tiling->vectors, all = divide_up(tiling->filters, lanes);
    int64_t multiple = tiling->vectors, padded = round_up(all, tiling->vectors);
    for (int i = 0; i < SHORT_TILES && tiling->short_vectors[i]; i++) {
        for (int64_t step = multiple; multiple % tiling->short_vectors[i];)
            multiple += step;
        padded = larger(padded, round_up(all, tiling->short_vectors[i]));
    }
    Tiling tables = *tiling;
    tables.vectors = smaller(multiple, padded);
    tables.width = tables.vectors * lanes;
    tables.blocks = divide_up(all, tables.vectors);
    return tables;
}

Tiling tiling_by_vector(const Isa *isa, int64_t channels)
{
    return (Tiling){1, 1, 1, channels, false, isa->lanes, divide_up(channels, isa->lanes), 1, {0}};
}

int depthwise_panel(const Isa *isa, int shared)
{
    return shared > isa->lanes ? shared : 0;
}

Tiling tiling_for_depthwise_weights(const Isa *isa, int shared, int64_t channels)
{
    return tiling_by_vector(&(Isa){.lanes = (int)larger(shared, isa->lanes)}, channels);
}

Tiling tiling_by_panel(const Tiling *tiling)
{
    Tiling panels = *tiling;
    panels.vectors = tiling->panel;
    panels.width = tiling->width / tiling->vectors * tiling->panel;
    panels.blocks = tiling->groups * divide_up(tiling->filters, panels.width);
    return panels;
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

void layer_tiling(LayerBuilder *layer, const TilingShape *shape, const Tiling *tiling)
{
    SHAPE_SET(layer, shape, rows, tiling->rows);
    SHAPE_SET(layer, shape, vectors, tiling->vectors);
    SHAPE_SET(layer, shape, panel, tiling->panel);
    SHAPE_SET(layer, shape, groups, tiling->groups);
    SHAPE_SET(layer, shape, filters, tiling->filters);
    SHAPE_SET(layer, shape, weights_stay, tiling->weights_stay);
    _Static_assert(SHORT_TILES == 4,
                   "each is printed here, and called in any_rows_f32 and any_rows_i8");
    const int64_t *widths = tiling->short_vectors;
    if (tiling_has_short(tiling))
        SHAPE_SET_SYMBOL(layer, shape, short_vectors,
                         format(layer_context(layer), "{%d, %d, %d, %d}", (int)widths[0],
                                (int)widths[1], (int)widths[2], (int)widths[3]));
}
