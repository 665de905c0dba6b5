/* 3x3 convolution by Winograd's method; runtime/kernels/winograd_f32.h explains it. */
#include <float.h>
#include <math.h>

#include "base/integer.h"
#include "op/block_product.h"
#include "shapes/winograd_f32.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/half_weights.h"
#include "target/c/kernels/kernels.h"

enum {
    MAX_POINTS = 6,
    POINT_PADDING = 16,
    /* With less to do, the transforms cost what the products save, and rounding grows for nothing.
     */
    LEAST_CHANNELS = 16,
    LEAST_MACS = 1 << 22,
    LEAST_SIZE = 6,
    LEAST_SIZE_FOR_FOUR = 12,
    /* Weights that each run transforms are no larger for the larger patch. */
    LEAST_SIZE_FOR_FOUR_OF_HALVES = 7,
    PATCHES_FOR_LARGE_WEIGHTS = 48,
    /* With fewer, a thread spends longer on reading all weights than on transforming all inputs. */
    PATCHES_FOR_THREAD = 20,
    FILTERS_FOR_THREAD = 64,
};

static const float near_point = 0.625F, far_point = 1.5F;
/* How far a tap may be off, for its size, when it is taken back out of the transform. */
static const float tap_tolerance = 0x1p-17F;

static bool fits(const ImageAxis *axis)
{
    return axis->window.size == 3 && axis->window.stride == 1 && axis->window.dilation == 1 &&
           axis->window.spread == 1 && axis->out >= LEAST_SIZE;
}

static bool suits(const PlanOptions *options, const Node *node, const Product *product)
{
    int lanes = isa_of(options->target)->lanes;
    const Filters *filters = &product->filters;
    return options->winograd && fits(&product->image.y) && fits(&product->image.x) &&
           filters->groups == 1 && filters->depth % lanes == 0 && filters->count % lanes == 0 &&
           smaller(filters->depth, filters->count) >= LEAST_CHANNELS &&
           node->op->macs(node) >= LEAST_MACS;
}

static bool winograd_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return node->type.dtype == DTYPE_FLOAT32 && product_of(node, &product) &&
           suits(options, node, &product);
}

static bool halves_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return half_product_of(node, &product) && suits(options, node, &product);
}

/* Evaluates a filter's three taps as a polynomial at each point, over that point's Lagrange
 * denominator. The last point is infinity. */
static void transform_taps(int64_t points, const double *taps, double *to)
{
    const double a = near_point, b = far_point;
    const double at[2][MAX_POINTS] = {{0, 1, -1}, {0, a, -a, b, -b}};
    const double near = 1 / (2 * a * a * (a * a - b * b)), far = 1 / (2 * b * b * (b * b - a * a));
    const double weight[2][MAX_POINTS] = {{1, 0.5, 0.5},
                                          {1 / (a * a * b * b), near, near, far, far}};
    int form = points == MAX_POINTS;
    for (int64_t i = 0; i < points - 1; i++)
        to[i] = (taps[0] + (taps[1] + taps[2] * at[form][i]) * at[form][i]) * weight[form][i];
    to[points - 1] = taps[2];
}

static void transform_filter(const Filters *filters, int64_t filter, int64_t channel, double scale,
                             int64_t points, float *to, int64_t point_step)
{
    double across[3][MAX_POINTS], down[MAX_POINTS], taps[3];
    for (int y = 0; y < 3; y++) {
        for (int x = 0; x < 3; x++)
            taps[x] = scale * filter_real(filters, filter, y, x, channel);
        transform_taps(points, taps, across[y]);
    }
    for (int64_t x = 0; x < points; x++) {
        transform_taps(points, (double[]){across[0][x], across[1][x], across[2][x]}, down);
        for (int64_t y = 0; y < points; y++)
            to[(y * points + x) * point_step] = (float)down[y];
    }
}

typedef struct {
    const Filters *filters;
    Tiling panels;
    const float *scales; /* by filter */
    int64_t points;      /* along one axis */
    float *packed;       /* [point][panel][channel][lane] */

    LIST(int32_t) tap_places;
    LIST(float) taps;
    double *gains; /* for each channel, the sum of its squared weights */
} Weights;

static int64_t point_step(const Weights *weights)
{
    return weights->panels.blocks * weights->filters->depth * weights->panels.width;
}

static float *first_point(const Weights *weights, int64_t filter, int64_t channel)
{
    int64_t width = weights->panels.width;
    return weights->packed + (filter / width * weights->filters->depth + channel) * width +
           filter % width;
}

static float recover_line(const float *line, int64_t step, int64_t points, int tap)
{
    return tap == 0 ? line[0] : tap == 1 ? line[step] - line[2 * step] : line[(points - 1) * step];
}

/* The same arithmetic as runtime/kernels/winograd_taps.h. */
static float recover_tap(const float *first, int64_t step, int64_t points, int y, int x)
{
    const float a = near_point, b = far_point;
    const float factors[2][3] = {{1, 1, 1}, {a * a * b * b, a * (a * a - b * b), 1}};
    const float *factor = factors[points == MAX_POINTS];
    int64_t row = points * step;
    float tap = recover_line(first + (y == 2 ? points - 1 : y) * row, step, points, x);
    if (y == 1)
        tap -= recover_line(first + 2 * row, step, points, x);
    return tap * (factor[y] * factor[x]);
}

/* Transforms a filter's taps for one channel, and lists those that the direct way would not get
 * back from that. A group of taps is those of `lanes` filters and as many channels. */
static void pack_taps(Context *cx, Weights *weights, int64_t filter, int64_t channel, int64_t lanes)
{
    const Filters *filters = weights->filters;
    float *first = first_point(weights, filter, channel), scale = weights->scales[filter];
    transform_filter(filters, filter, channel, scale, weights->points, first, point_step(weights));
    int64_t group = filter / lanes * (filters->depth / lanes) + channel / lanes;
    for (int i = 0; i < 9; i++) {
        float tap = scale * filter_real(filters, filter, i / 3, i % 3, channel);
        weights->gains[channel] += (double)tap * tap;
        float recovered = recover_tap(first, point_step(weights), weights->points, i / 3, i % 3);
        if (isfinite(tap) && fabsf(recovered - tap) <= tap_tolerance * fabsf(tap))
            continue;
        int64_t place = ((group * 9 + i) * lanes + channel % lanes) * lanes + filter % lanes;
        list_push(cx, &weights->tap_places, (int32_t)place);
        list_push(cx, &weights->taps, tap);
    }
}

static void layer_copy(LayerBuilder *layer, const char *name, DType dtype, const void *items,
                       int count)
{
    void *to = layer_constant(layer, name, USE_WEIGHTS, dtype, count);
    if (count)
        memcpy(to, items, (size_t)count * dtype_size(dtype));
}

/* Returns each channel's gain. */
static const double *pack_weights(LayerBuilder *layer, const Match *match, const Filters *filters,
                                  const Tiling *tiling, int64_t points)
{
    Weights weights = {filters, tiling_by_panel(tiling), finish_lane_scales(match, tiling), points,
                       .gains = NEW_ARRAY(match->cx, double, filters->depth)};
    weights.packed = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_FLOAT32,
                                    points * points * point_step(&weights));
    int64_t lanes = isa_of(match->options->target)->lanes;
    for (int64_t first = 0; first < filters->count; first += lanes)
        for (int64_t channel = 0; channel < filters->depth; channel++)
            for (int64_t filter = first; filter < first + lanes; filter++)
                pack_taps(match->cx, &weights, filter, channel, lanes);
    list_push(match->cx, &weights.tap_places, -1);
    layer_copy(layer, "tap_places", DTYPE_INT32, weights.tap_places.items,
               weights.tap_places.count);
    layer_copy(layer, "taps", DTYPE_FLOAT32, weights.taps.items, weights.taps.count);
    return weights.gains;
}

/* The same for 16-bit weights, which stay as they are. */
static const double *pass_halves(LayerBuilder *layer, const Match *match, const Filters *filters,
                                 const Tiling *tiling)
{
    const Tensor *codes = constant_of(block_matrix_of(match->anchor).codes);
    const float *scales = finish_lane_scales(match, tiling);
    double *gains = NEW_ARRAY(match->cx, double, filters->depth);
    for (int64_t filter = 0; filter < filters->count; filter++)
        for (int64_t step = 0; step < 9 * filters->depth; step++) {
            double tap = (double)scales[filter] * half_weight(codes, filter, step);
            gains[step % filters->depth] += tap * tap;
        }
    layer_half_weights(layer, match, tiling);
    return gains;
}

/* Relative to the largest, and never so small as to make slow, subnormal products. An infinite
 * weight makes a NaN here, which sends every patch the direct way. */
static void pack_gains(LayerBuilder *layer, const double *gains, int64_t depth)
{
    float *packed = layer_constant(layer, "gains", USE_SCALE, DTYPE_FLOAT32, depth);
    double largest = DBL_MIN;
    for (int64_t channel = 0; channel < depth; channel++)
        largest = fmax(largest, gains[channel]);
    for (int64_t channel = 0; channel < depth; channel++)
        packed[channel] = (float)(gains[channel] / largest + 0x1p-60);
}

static ImageAxis in_patches(Context *cx, ImageAxis axis, int64_t size)
{
    axis.out = size_divide_up(cx, axis.out, size);
    axis.window.stride = size;
    axis.window.size = size + 2;
    return axis;
}

/* The transformed input should stay in cache, unless that would leave too few patches to pay for
 * streaming large weights past them, or for transforming 16-bit ones. */
static int64_t patches_in_band(int64_t patch_bytes, int64_t weight_bytes, bool has_halves)
{
    int64_t count = FAR_CACHE_BYTES / patch_bytes;
    return has_halves || weight_bytes > 4 * (int64_t)FAR_CACHE_BYTES
               ? larger(count, PATCHES_FOR_LARGE_WEIGHTS)
               : count;
}

/* The rows of patches in a band, and in `most` the patches that those can come to. */
static Size choose_band(Context *cx, const Image *patches, int64_t count, int64_t *most)
{
    Size down = patches->y.out, across = patches->x.out;
    Size rows = size_maximum(cx, size_divide_down(cx, count, across), 1);
    if (size_varies(across)) {
        *most = clamped(count, size_bound(across), size_bound(down) * size_bound(across));
        return size_minimum(cx, rows, size_bound(down));
    }
    rows = size_varies(down) ? smaller(rows, size_bound(down))
                             : divide_up(down, divide_up(down, rows));
    *most = rows * across;
    return rows;
}

/* The transform of 16-bit weights is much slower where a block starts inside a panel. */
static Tiling choose_tiling(const Match *match, Work work, bool has_halves)
{
    const Isa *isa = isa_of(match->options->target);
    if (has_halves)
        return tiling_choose_multiple(isa, work, PANEL_FILTERS / isa->lanes);
    if (isa->float_panel) {
        Tiling tiling = tiling_choose_multiple(isa, work, isa->float_panel / isa->lanes);
        tiling.panel = isa->float_panel / isa->lanes;
        return tiling;
    }
    return match->anchor->varies || weights_meet_other_sizes(match) ? tiling_choose_rows(isa, work)
                                                                    : tiling_choose(isa, work);
}

static const char *function_for(const Match *match)
{
    if (match->anchor->op == &op_block_convolution)
        return "block_winograd_f32";
    return match->anchor->varies || match->column_parts ? "any_winograd_f32" : "winograd_f32";
}

static Product product_of_match(const Match *match)
{
    return match->anchor->op == &op_block_convolution
               ? half_product_actual(match->cx, match->anchor)
               : product_actual(match->cx, match->anchor);
}

static int64_t patch_size(const Match *match, const Image *image)
{
    bool has_halves = match->anchor->op == &op_block_convolution;
    int64_t side = smaller(size_bound(image->y.out), size_bound(image->x.out));
    return side >= (has_halves ? LEAST_SIZE_FOR_FOUR_OF_HALVES : LEAST_SIZE_FOR_FOUR) ? 4 : 2;
}

static void winograd_match(Match *match)
{
    if (match->anchor->op == &op_block_convolution)
        half_match(match);
    else
        match_product_finish(match);
    Product product = product_of_match(match);
    Image image = image_at_bounds(&product.image);
    int64_t size = patch_size(match, &image), threads = match->options->threads;
    int64_t patches = image.batch * divide_up(image.y.out, size) * divide_up(image.x.out, size);
    if (threads > 1 && patches < PATCHES_FOR_THREAD * threads &&
        product.filters.count >= FILTERS_FOR_THREAD * threads)
        match->column_parts = (int)threads;
}

static void winograd_build(LayerBuilder *layer, const Match *match)
{
    Context *cx = match->cx;
    bool has_halves = match->anchor->op == &op_block_convolution;
    Product product = product_of_match(match);
    const Image *image = &product.image;
    int64_t size = patch_size(match, image);
    int64_t point_bytes = (size + 2) * (size + 2) * (int64_t)sizeof(float);
    int64_t weight_bytes = point_bytes * image->channels * product.filters.count;
    Image patches = {image->batch, image->channels, in_patches(cx, image->y, size),
                     in_patches(cx, image->x, size)};
    int64_t most = 0,
            count = patches_in_band(point_bytes * image->channels, weight_bytes, has_halves);
    Size band = choose_band(cx, &patches, count, &most);
    Work work = {most, 1, product.filters.count, image->channels * (int64_t)sizeof(float), 0};
    Tiling tiling = choose_tiling(match, work, has_halves);

    const WinogradF32 *shape =
        LAYER_CALL(layer, "kernels/winograd_f32.h", function_for(match), WinogradF32);
    layer_image(layer, SHAPE_PART(layer, shape, patches), &patches);
    SHAPE_SET(layer, shape, height, image->y.out);
    SHAPE_SET(layer, shape, width, image->x.out);
    SHAPE_SET(layer, shape, band, band);
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), &tiling);
    layer_columns(layer, SHAPE_PART(layer, shape, tiling), match, &tiling);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    SHAPE_SET(layer, shape, prefetches, weight_bytes > FAR_CACHE_BYTES);
    if (has_halves)
        SHAPE_SET_SYMBOL(layer, shape, held, block_held_as(block_matrix_of(match->anchor).codes));
    layer_rows(layer, image_all_rows(cx, image), size_multiply(cx, band, size));
    layer_row_unit(layer, size);

    layer_operand(layer, "input", match->anchor->in[0]);
    const double *gains = has_halves
                              ? pass_halves(layer, match, &product.filters, &tiling)
                              : pack_weights(layer, match, &product.filters, &tiling, size + 2);
    pack_gains(layer, gains, image->channels);
    layer_finish_arguments(layer, match, &tiling);
    int64_t transformed =
        has_halves ? (size + 2) * (image->channels * tiling.width + POINT_PADDING) : 0;
    layer_scratch(layer,
                  (image_staged_elements(&patches, 1) + transformed) * (int64_t)sizeof(float) +
                      most * point_bytes * (image->channels + POINT_PADDING + tiling.width) + most);
}

const Kernel kernel_winograd_f32 = {
    .name = "winograd_f32",
    .accepts = winograd_accepts,
    .match = winograd_match,
    .build = winograd_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

const Kernel kernel_block_winograd_f32 = {
    .name = "block_winograd_f32",
    .accepts = halves_accepts,
    .match = winograd_match,
    .build = winograd_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
