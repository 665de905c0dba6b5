/* 8-bit convolutions and matrix products with constant weights. */
#include "target/c/cortex_m/convolution.h"

#include "graph/leaf.h"
#include "loop/index.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/kernels/panels.h"

static const Tile tiles[] = {
    [CORE_PORTABLE] = {2, 1, 8, 54, 90, 8},
    [CORE_DSP] = {3, 2, 4, 17.3, 7.5, 1.5},
    [CORE_HELIUM] = {2, 4, 16, 14.3, 3.7, 0.3},
};

enum { LONGEST_STAGED_VECTOR = 256, CALL_COST = 150, GENERAL_RESULT_COST = 45 };

const Tile *tile_of(Core core)
{
    return &tiles[core];
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return window_product_of(node, &product) && product.filters.groups == 1 &&
           dtype_is_8_bit(node->in[0]->type.dtype) && weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

/* The quick DSP tile multiplies by 256 * second + first, which must fit 16 bits, and keeps 256
 * times the second filter's sum. */
static bool pairs_fit(const Sums *sums, int64_t depth)
{
    for (int64_t second = 1; second < sums->product.filters.count; second += 2) {
        Range reach = sum_reach(0, sums->channels[second].totals, dtype_range(DTYPE_INT8));
        if (reach.low < -(1 << 23) || reach.high >= 1 << 23)
            return false;
        for (int64_t k = 0; k < depth; k++)
            if (sums_weight(sums, second, k) == INT8_MIN && sums_weight(sums, second - 1, k) < 0)
                return false;
    }
    return true;
}

static void pack_pair(int8_t *packed, const Sums *sums, int64_t first, int64_t depth)
{
    static const int order[] = {0, 2, 1, 3}; /* in which a word's bytes are widened */
    for (int64_t i = 0; i < depth; i++) {
        int64_t k = i - i % 4 + order[i % 4];
        int8_t low = sums_weight(sums, first, k), high = sums_weight(sums, first + 1, k);
        *packed++ = low;
        *packed++ = (int8_t)(high - (sums->is_quick && low < 0));
    }
}

void pack_filters(int8_t *packed, const Sums *sums, Core core, Range filters, int64_t depth)
{
    const Tile *tile = &tiles[core];
    int8_t flip = core == CORE_PORTABLE ? INT8_MIN : 0;
    for (int64_t first = filters.low; first <= filters.high;
         first += tile->filters, packed += tile->filters * depth) {
        if (core == CORE_DSP) {
            pack_pair(packed, sums, first, depth);
            continue;
        }
        for (int64_t i = 0; i < tile->filters * depth; i++) {
            int64_t run = i / tile->depth, k = run / tile->filters * tile->depth + i % tile->depth;
            packed[i] = (int8_t)(sums_weight(sums, first + run % tile->filters, k) ^ flip);
        }
    }
}

/* These three undo what pack_filters does for each core but Helium. */
static Expr *read_flipped(Context *cx, const Packing *packing, const Buffer *packed, Expr *filter,
                          Expr *depth)
{
    return expr_with(cx, SCALAR_XOR, panels_read(cx, packing, packed, filter, depth), INT8_MIN);
}

/* The pairs are packed as [pair][depth / 4][depth % 2][depth / 2 % 2][filter]. */
static Expr *read_pair(Context *cx, const Packing *packing, const Buffer *packed, Expr *filter,
                       Expr *depth)
{
    (void)packing;
    Index at = {5,
                {index_divide(cx, filter, 2), index_divide(cx, depth, 4),
                 index_remainder(cx, depth, 2), index_remainder(cx, index_divide(cx, depth, 2), 2),
                 index_remainder(cx, filter, 2)}};
    return expr_load(cx, packed, at);
}

static Expr *read_quick_pair(Context *cx, const Packing *packing, const Buffer *packed,
                             Expr *filter, Expr *depth)
{
    Expr *first = index_affine(cx, index_divide(cx, filter, 2), 2, 0);
    Expr *low = read_pair(cx, packing, packed, first, depth);
    Expr *borrowed = expr_select(cx, expr_with(cx, SCALAR_LESS, low, 0),
                                 index_remainder(cx, filter, 2), index_literal(cx, 0));
    Expr *stored = expr_cast(cx, read_pair(cx, packing, packed, filter, depth), DTYPE_INT32);
    return expr_cast(cx, expr_binary(cx, SCALAR_ADD, stored, borrowed), DTYPE_INT8);
}

static int64_t padded_depth(const Sums *sums, Core core)
{
    const Image *image = &sums->product.image;
    return round_up(sums->terms * image_taps(image) * image->channels, tiles[core].depth);
}

Sums sums_for_tiles(Sums sums, Core core)
{
    if (core == CORE_DSP && sums.is_quick && !pairs_fit(&sums, padded_depth(&sums, core)))
        sums.is_quick = false;
    return sums;
}

static Sums convolution_sums(const Match *match)
{
    Core core = core_of(match);
    return sums_for_tiles(sums_of(match, core, tiles[core].filters, INT8_MIN), core);
}

static bool is_plain_rescale(const Node *node)
{
    if (!node || node->op != &op_requantize || requantize_is_float(node) || !has_one_scale(node))
        return false;
    const Narrowing *to = narrowing_of(node);
    Range whole = dtype_range(node->type.dtype);
    return (to->dtype == DTYPE_INT16 || to->dtype == DTYPE_INT32) && to->zero == 0 &&
           to->low == whole.low && to->high == whole.high && channel_scale(node, 0).shift >= -31;
}

/* An LSTM rescales its sums to 16 or 32 bits. Only the quick tiles can, so that is left to
 * generated code unless they suit the weights. */
static void match_results(Match *match)
{
    match_product_narrowing(match);
    Requantization *details = match->details;
    const Node *next = match_next(match);
    if (details->requantize || match->cx->replaces_weights || !is_plain_rescale(next))
        return;
    details->requantize = next;
    if (convolution_sums(match).is_quick)
        match_take(match, next);
    else
        details->requantize = NULL;
}

static Packing *packing(const Match *match)
{
    if (match->anchor->in[1]->type.dtype != DTYPE_INT8)
        return NULL;
    Core core = core_of(match);
    if (core == CORE_DSP && convolution_sums(match).is_either)
        return NULL; /* each form packs them in its own way */
    Packing *packing = packing_in_panels(match, tiles[core].filters, tiles[core].depth);
    if (core == CORE_PORTABLE)
        packing->read = read_flipped;
    if (core == CORE_DSP) {
        packing->type = TYPE(DTYPE_INT8, packing->type.dims[0], packing->type.dims[1], 2, 2, 2);
        packing->read = convolution_sums(match).is_quick ? read_quick_pair : read_pair;
    }
    return packing;
}

/* How windows reach a tile. The names are those of the kernels' methods. */
typedef enum {
    STAGE_NOT,
    STAGE_VECTOR,
    STAGE_POINTWISE,
    STAGE_TAPS,
    STAGE_WORDS,
    STAGE_BYTES,
    STAGE_ANY
} Staging;

static const char *const staging_names[] = {"unstaged", "vector", "pointwise", "taps",
                                            "words",    "bytes",  "any"};

static int64_t image_pixels(const Image *image)
{
    return image_rows(image) * image->x.out;
}

static Staging choose_staging(const Image *image, Core core, bool is_plain)
{
    if (!is_plain)
        return STAGE_ANY;
    if (core == CORE_DSP && image->channels % tiles[core].depth != 0)
        return STAGE_BYTES;
    if (core == CORE_DSP && image_is_pointwise(image) && image_pixels(image) == 1 &&
        image->channels > LONGEST_STAGED_VECTOR)
        return STAGE_NOT;
    if (image_is_pointwise(image))
        return image_pixels(image) == 1 ? STAGE_VECTOR : STAGE_POINTWISE;
    if (image->x.window.dilation > 1)
        return STAGE_TAPS;
    return core == CORE_DSP ? STAGE_WORDS : STAGE_BYTES;
}

static void layer_method(LayerBuilder *layer, const WindowShape *shape, const Sums *sums,
                         Choice form, Core core, Staging staging)
{
    const char *methods[FORM_COUNT];
    for (int i = 0; i < FORM_COUNT; i++)
        methods[i] = format(layer_context(layer), "&%s_%s", form_name(sums, i, core),
                            staging_names[staging]);
    if (core == CORE_PORTABLE)
        SHAPE_SET(layer, shape, method.is_pointwise, staging <= STAGE_POINTWISE);
    else
        SHAPE_SET_SYMBOL(layer, shape, method.convolution, choice_symbol(layer, form, methods));
}

/* A Helium tile is over so soon that setting it up would show, so several are staged at once. */
static int64_t staged_pixels(const Image *image, Core core, Staging staging, int64_t depth)
{
    enum { MOST_BYTES = 1152, MOST_TILES = 8 };
    int64_t pixels = tiles[core].pixels;
    if (core == CORE_HELIUM && staging > STAGE_POINTWISE)
        pixels *= clamped(MOST_BYTES / (pixels * depth), 1, MOST_TILES);
    return smaller(pixels, image_pixels(image));
}

static int64_t scratch_bytes(const Image *image, Core core, Staging staging, int64_t depth)
{
    int64_t pixels = staged_pixels(image, core, staging, depth);
    if (core == CORE_PORTABLE && pixels == 2)
        return 6 * depth;
    if (core != CORE_DSP || staging == STAGE_NOT)
        return staging <= STAGE_POINTWISE && image->channels == depth ? 0 : pixels * depth;
    return staging <= STAGE_WORDS ? 2 * pixels * depth : (3 * pixels - 1) * depth + 8 * pixels;
}

int64_t layer_staging(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                      const Sums *sums, Choice form, const Image *image, int64_t depth)
{
    Core core = core_of(match);
    bool is_plain = match->anchor->in[0]->type.dtype == DTYPE_INT8 &&
                    weight_terms(match->anchor, INT8_MIN) == 1;
    Staging staging = choose_staging(image, core, is_plain);
    if (core == CORE_HELIUM)
        SHAPE_SET(layer, shape, staged_pixels, staged_pixels(image, core, staging, depth));
    layer_method(layer, shape, sums, form, core, staging);
    return scratch_bytes(image, core, staging, depth);
}

int64_t helium_staged_pixels(const Image *image, int64_t depth)
{
    Staging staging = choose_staging(image, CORE_HELIUM, true);
    return staged_pixels(image, CORE_HELIUM, staging, depth);
}

double pixel_cost(const Tile *tile, int64_t filters, int64_t depth, bool is_quick)
{
    double result = tile->result_cost + (is_quick ? 0 : GENERAL_RESULT_COST);
    double steps = (double)depth / (double)(tile->depth * tile->pixels * tile->filters);
    return (double)filters * (steps * tile->step_cost + result) +
           (double)depth * tile->staging_cost;
}

static void estimate_cost(LayerBuilder *layer, const Sums *sums, Core core, int64_t depth)
{
    const Tile *tile = &tiles[core];
    const Image *image = &sums->product.image;
    double pixel = pixel_cost(tile, sums->filters, depth, sums_may_be_quick(sums));
    /* A tile that lacks a pixel loads as many weights as a full one. */
    double ragged = image->x.out % tile->pixels ? pixel / 4 : 0;
    layer_cost(layer, (int64_t)(pixel * (double)image_pixels(image)) + CALL_COST,
               (int64_t)ragged + CALL_COST);
}

FilterLanes tile_lanes(const Match *match, const Sums *sums)
{
    Core core = core_of(match);
    int64_t count = round_up(sums->product.filters.count, tiles[core].filters);
    int64_t *filters = NEW_ARRAY(match->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        filters[i] = i < sums->product.filters.count ? i : -1;
    int64_t least_staged = core == CORE_PORTABLE ? 0 : INT8_MIN;
    return (FilterLanes){count,
                         filters,
                         filters,
                         sums->zero - dtype_range(match->anchor->in[0]->type.dtype).low +
                             least_staged,
                         core == CORE_DSP && sums->is_quick ? 2 : 1,
                         core == CORE_HELIUM};
}

static void build(LayerBuilder *layer, const Match *match)
{
    Core core = core_of(match);
    Sums sums = convolution_sums(match);
    const Image *image = &sums.product.image;
    int64_t depth = padded_depth(&sums, core);
    FilterLanes lanes = tile_lanes(match, &sums);

    const WindowShape *shape = LAYER_CALL(
        layer, core_file(match->cx, sums_are_wide(&sums) ? "wide_results" : "convolution", core),
        core_function(match->cx, "convolution", core), WindowShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, match->anchor->in[0]);
    SHAPE_SET(layer, shape, depth, depth);
    pack_filters(layer_weights(layer, match, DTYPE_INT8, lanes.count * depth), &sums, core,
                 (Range){0, lanes.count - 1}, depth);
    SHAPE_SET(layer, shape, terms, sums.terms);
    Choice form = layer_sums(layer, shape, match, &sums, core, lanes);
    layer_window_result(layer, image, layer_staging(layer, shape, match, &sums, form, image, depth),
                        SHAPE_INTEGER(shape, output_rows));
    estimate_cost(layer, &sums, core, depth);
}

const Kernel cortex_convolution_i8 = {
    .name = "convolution_i8",
    .accepts = accepts,
    .match = match_results,
    .build = build,
    .packing = packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
