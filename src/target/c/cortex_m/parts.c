#include "target/c/cortex_m/parts.h"

#include <inttypes.h>

enum { MOST_MERGED = 4, MOST_PHASES = 256, TAP_COST = 8, PIXEL_COST = 20, CALL_COST = 180 };

static bool has_phases(WindowAxis axis)
{
    return axis.spread == 1 || (axis.stride == 1 && axis.dilation == 1);
}

bool has_parts(const Node *node)
{
    Product product;
    if (!spread_product_of(node, &product) || !type_count(node->type))
        return false;
    WindowAxis y = product.image.y.window, x = product.image.x.window;
    if (!image_is_spread(&product.image))
        return true;
    return !node->varies && has_phases(y) && has_phases(x) && y.spread <= MOST_PHASES / x.spread;
}

/* One axis of a phase. Its taps are every spread-th, from `first_tap` on; there may be none. */
typedef struct {
    int64_t first_tap, taps, pad, out;
} PhaseAxis;

static PhaseAxis phase_axis(const ImageAxis *axis, int64_t phase)
{
    WindowAxis window = axis->window;
    int64_t pad = divide_down(window.before - phase, window.spread);
    int64_t first = window.before - phase - pad * window.spread;
    return (PhaseAxis){first, divide_up(larger(window.size - first, 0), window.spread), pad,
                       divide_up(larger(axis->out - phase, 0), window.spread)};
}

static int64_t most_taps(const ImageAxis *axis)
{
    return divide_up(axis->window.size, axis->window.spread);
}

/* For one pixel, if each part is `merged` of the model's groups. */
static double merged_cost(const Product *product, const Tile *tile, int64_t merged)
{
    const Filters *all = &product->filters;
    int64_t filters = merged * all->count / all->groups, channels = merged * all->depth;
    int64_t taps = most_taps(&product->image.y) * most_taps(&product->image.x);
    int64_t depth = round_up(taps * channels, tile->depth), parts = all->groups / merged;
    double cost =
        pixel_cost(tile, round_up(filters, tile->filters), depth, filters % tile->filters == 0);
    /* Channels that are not whole words may be staged one by one. */
    double ragged = channels % 4 ? 3 * tile->staging_cost * (double)depth : 0;
    return (double)parts * (cost + ragged + (double)(taps * TAP_COST + PIXEL_COST));
}

/* Groups too narrow for a tile, such as those of a depth multiplier, are better off together. */
static int64_t groups_to_merge(const Product *product, const Tile *tile)
{
    int64_t groups = product->filters.groups, best = 1;
    if (product->filters.count / groups % tile->filters == 0 && product->filters.depth % 4 == 0)
        return 1;
    for (int64_t merged = 2; merged <= MOST_MERGED; merged++)
        if (groups % merged == 0 &&
            merged_cost(product, tile, merged) < merged_cost(product, tile, best))
            best = merged;
    return best;
}

static Image image_of_group(const Match *match, int64_t groups)
{
    Context *cx = match->cx;
    Image image = window_actual_image(cx, match->anchor);
    image.y.window.size = most_taps(&image.y);
    image.x.window.size = most_taps(&image.x);
    image.channels *= (int64_t)dtype_size(match->anchor->in[0]->type.dtype);
    image.channels /= groups;
    image.x.in = size_multiply(cx, image.x.in, groups);
    image.x.window.before = size_multiply(cx, image.x.window.before, groups);
    image.x.window.stride *= groups;
    image.x.window.dilation *= image.x.window.size > 1 ? groups : 1;
    return image;
}

/* Writes the weights that a phase takes from one of the model's filters. */
static void copy_filter(int8_t *to, const Product *product, const Parts *parts, int64_t filter,
                        PhaseAxis y, PhaseAxis x)
{
    const Filters *all = &product->filters;
    int64_t merged = all->groups / parts->groups;
    to += filter / (all->count / all->groups) % merged * all->depth;
    for (int64_t term = 0; term < parts->terms; term++)
        for (int64_t tap = 0; tap < y.taps * x.taps; tap++, to += merged * all->depth) {
            int64_t row = y.first_tap + tap / x.taps * product->image.y.window.spread;
            int64_t column = x.first_tap + tap % x.taps * product->image.x.window.spread;
            for (int64_t i = 0; i < all->depth; i++)
                to[i] = weight_term(filter_integer(all, filter, row, column, i), term, INT8_MIN);
        }
}

/* A phase with no taps gets one, whose weights are 0 and whose row lies in the padding. */
static Phase phase_of(const Product *product, const Parts *parts, const Tile *tile, PhaseAxis y,
                      PhaseAxis x)
{
    int64_t y_taps = larger(y.taps, 1), x_taps = larger(x.taps, 1);
    int64_t channels = product->image.channels / parts->groups;
    int64_t depth = round_up(parts->terms * y_taps * x_taps * channels, tile->depth);
    return (Phase){(int32_t)y_taps,
                   (int32_t)(y.taps ? y.pad : product->image.y.out),
                   (int32_t)x_taps,
                   (int32_t)(x.pad * parts->groups),
                   (int32_t)x.out,
                   (int32_t)depth,
                   (int32_t)(depth * parts->lanes)};
}

static void fill_phases(Parts *parts, const Product *product, const Tile *tile, int8_t *weights)
{
    int64_t across = product->image.x.window.spread, lanes = parts->groups * parts->lanes;
    for (int64_t phase = 0; phase < parts->phase_count; phase++) {
        PhaseAxis y = phase_axis(&product->image.y, phase / across);
        PhaseAxis x = phase_axis(&product->image.x, phase % across);
        parts->phases[phase] = phase_of(product, parts, tile, y, x);
        for (int64_t i = 0; i < lanes; i++, weights += parts->depth) {
            int64_t lane = i % parts->lanes;
            int64_t filter = i / parts->lanes * parts->filters + smaller(lane, parts->filters - 1);
            parts->channels[phase * lanes + i] = filter;
            if (lane < parts->filters)
                copy_filter(weights, product, parts, filter, y, x);
        }
    }
}

int64_t parts_lanes(const Parts *parts)
{
    return parts->phase_count * parts->groups * parts->lanes;
}

Parts parts_of(const Match *match, const Tile *tile)
{
    Context *cx = match->cx;
    Product product;
    spread_product_of(match->anchor, &product);
    const Image *image = &product.image;
    int64_t merged = groups_to_merge(&product, tile);
    Parts parts = {.groups = product.filters.groups / merged,
                   .phase_count = image->y.window.spread * image->x.window.spread,
                   .terms = weight_terms(match->anchor, INT8_MIN)};
    parts.image = image_of_group(match, parts.groups);
    parts.filters = product.filters.count / parts.groups;
    parts.lanes = round_up(parts.filters, tile->filters);
    parts.depth = round_up(parts.terms * image_taps(&parts.image) * merged * product.filters.depth,
                           tile->depth);
    parts.cost = (int64_t)merged_cost(&product, tile, merged) * image_rows(image) * image->x.out;

    int8_t *weights = NEW_ARRAY(cx, int8_t, parts_lanes(&parts) * parts.depth);
    parts.phases = NEW_ARRAY(cx, Phase, parts.phase_count);
    parts.channels = NEW_ARRAY(cx, int64_t, parts_lanes(&parts));
    fill_phases(&parts, &product, tile, weights);
    parts.product = (Product){{1, parts.depth, image_plain_axis(1), image_plain_axis(1)},
                              {(const char *)weights, DTYPE_INT8, parts_lanes(&parts), parts.depth,
                               1, .filter_step = parts.depth, .channel_step = 1}};
    return parts;
}

static void pass_phases(LayerBuilder *layer, const Parts *parts, int64_t depth_unit)
{
    Phase *phases = layer_constant(layer, "phases", USE_WEIGHTS, DTYPE_INT32,
                                   parts->phase_count * (int64_t)(sizeof(Phase) / sizeof(int32_t)));
    layer_keep_in_code(layer);
    for (int64_t i = 0; i < parts->phase_count; i++) {
        phases[i] = parts->phases[i];
        phases[i].depth *= (int32_t)depth_unit;
    }
}

static PartsCall layer_parts_call(LayerBuilder *layer, const Match *match, const Parts *parts,
                                  const char *file, const char *function)
{
    if (parts->groups * parts->phase_count == 1)
        return (PartsCall){.window = LAYER_CALL(layer, file, function, WindowShape)};
    const PartsShape *shape =
        LAYER_CALL(layer, file, parts->phase_count > 1 ? "run_phases" : "run_groups", PartsShape);
    SHAPE_SET_SYMBOL(layer, shape, convolve, function);
    SHAPE_SET(layer, shape, groups, parts->groups);
    SHAPE_SET(layer, shape, weight_bytes, parts->lanes * parts->depth);
    SHAPE_SET(layer, shape, result_bytes,
              parts->filters * (int64_t)dtype_size(match->result->type.dtype));
    return (PartsCall){shape, SHAPE_PART(layer, shape, window), NULL};
}

PartsCall layer_parts(LayerBuilder *layer, const Match *match, const Parts *parts, const char *file,
                      const char *function, int64_t depth_unit)
{
    PartsCall call = layer_parts_call(layer, match, parts, file, function);
    const WindowShape *window = call.window;
    const Node *input = match->anchor->in[0];
    layer_image(layer, SHAPE_PART(layer, window, image), &parts->image);
    if (input->type.dtype == DTYPE_UINT8)
        SHAPE_SET(layer, window, flip, INT8_MIN);
    SHAPE_SET(layer, window, depth, parts->depth * depth_unit);
    SHAPE_SET(layer, window, terms, parts->terms);
    if (parts->phase_count > 1)
        pass_phases(layer, parts, depth_unit);
    Image whole = window_actual_image(match->cx, match->anchor);
    layer_window_input(layer, &whole, input, SHAPE_INTEGER(window, input_rows));
    int64_t bytes = 0;
    for (int64_t i = 0; i < parts->phase_count; i++)
        bytes += parts->groups * parts->lanes * parts->phases[i].depth;
    call.weights = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8, bytes);
    return call;
}

static const char *by_form(LayerBuilder *layer, Choice form, int64_t general, int64_t quick)
{
    const char *numbers[FORM_COUNT];
    for (int i = 0; i < FORM_COUNT; i++)
        numbers[i] = format(layer_context(layer), "%" PRId64, i == FORM_GENERAL ? general : quick);
    return choice_symbol(layer, form, numbers);
}

void layer_part_tables(LayerBuilder *layer, PartsCall call, const Parts *parts, Choice form,
                       LaneWords general, LaneWords quick)
{
    if (!call.parts)
        return;
    int64_t lanes = parts->lanes;
    SHAPE_SET_SYMBOL(layer, call.parts, bias_words,
                     by_form(layer, form, lanes * general.bias, lanes * quick.bias));
    SHAPE_SET_SYMBOL(layer, call.parts, scale_words,
                     by_form(layer, form, lanes * general.scales, lanes * quick.scales));
}

void layer_parts_result(LayerBuilder *layer, PartsCall call, const Parts *parts, int64_t bytes)
{
    layer_window_result(layer, &parts->image, bytes, SHAPE_INTEGER(call.window, output_rows));
    layer_cost(layer, parts->cost, parts->groups * CALL_COST);
}
