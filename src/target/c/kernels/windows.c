#include "target/c/kernels/windows.h"

#include "base/integer.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/requantize.h"

/* Longer rows would not stay in cache, and the sums of three terms would drift. */
enum { MAX_ROW_TERMS = 3 * 8192 };

int64_t window_depth(const Product *product)
{
    return product->image.y.window.size * product->image.x.window.size * product->filters.depth;
}

int64_t product_pixels(const Product *product)
{
    return size_bound(product->image.y.out) * size_bound(product->image.x.out);
}

bool windows_product_of(const Node *node, int64_t terms, Product *product)
{
    return type_count(node->type) && product_of(node, product) && product->filters.groups == 1 &&
           window_depth(product) * terms <= MAX_ROW_TERMS;
}

void match_window_columns(Match *match, size_t weight_size)
{
    enum { FILTERS_FOR_PART = 192 };
    match_columns(match, weight_size, true);
    while (match->column_parts > match->options->threads &&
           type_dim(match->anchor->type, -1) < (int64_t)FILTERS_FOR_PART * match->column_parts)
        match->column_parts /= 2;
}

/* The last run of a window of floats may spill into one more line. */
static int64_t term_bytes(const Product *product, const Windows *windows)
{
    if (windows->input != DTYPE_FLOAT32)
        return round_up(window_depth(product), LINE_BYTES);
    int64_t channels = product->filters.depth, depth = window_depth(product);
    bool spills = depth > channels && 2 * channels % LINE_BYTES;
    return round_up(2 * depth, LINE_BYTES) + (spills ? LINE_BYTES : 0);
}

/* With an odd number of lines, rows fall into different sets of the cache. */
static int64_t row_pitch(const Product *product, const Windows *windows)
{
    return windows->terms * term_bytes(product, windows) | LINE_BYTES;
}

static int64_t pixels_in_room(const Product *product, const Windows *windows)
{
    return larger(windows->room / row_pitch(product, windows) / windows->unit, 1) * windows->unit;
}

int64_t windows_room(const Match *match, int64_t bytes)
{
    const PlanOptions *options = match->options;
    return options->ram ? smaller(bytes, options->ram / 16 / larger(options->threads, 1)) : bytes;
}

void windows_lengthen(Band *band, const Product *product, const Windows *windows)
{
    const Image *image = &product->image;
    if (size_varies(image->x.out))
        return;
    int64_t all = size_bound(image->y.out);
    int64_t rows = larger(pixels_in_room(product, windows) / image->x.out, band->rows);
    band->rows =
        size_varies(image->y.out) ? smaller(rows, all) : divide_up(all, divide_up(all, rows));
    if (image->x.out == 1 && band->rows < all)
        band->rows = round_up(band->rows, windows->unit);
    band->staged = image_staged_elements(image, band->rows);
}

int64_t layer_windows(LayerBuilder *layer, const WindowsShape *shape, const Product *product,
                      const Windows *windows, Band band)
{
    const Image *image = &product->image;
    int64_t in_band =
        smaller(size_bound(band.rows) * size_bound(image->x.out), product_pixels(product));
    int64_t pixels = smaller(pixels_in_room(product, windows), round_up(in_band, windows->unit));
    int64_t staged_at = pixels * row_pitch(product, windows) + windows->extra;
    SHAPE_SET(layer, shape, pixels, pixels);
    SHAPE_SET(layer, shape, terms, windows->terms);
    SHAPE_SET(layer, shape, term_bytes, term_bytes(product, windows));
    SHAPE_SET(layer, shape, pitch, row_pitch(product, windows));
    SHAPE_SET(layer, shape, words, windows->words);
    SHAPE_SET(layer, shape, staged_at, staged_at);
    layer_rows(layer, image_all_rows(layer_context(layer), image), band.rows);
    if (image->x.out == 1 && image->batch == 1 && band.rows % windows->unit == 0)
        layer_row_unit(layer, windows->unit);
    return staged_at +
           (image_is_padded(image) ? band.staged * (int64_t)dtype_size(windows->input) : 0);
}

/* To the nearest even; but a weight stays apart from 0, so that it passes an infinity on. */
static uint16_t rounded_to_bfloat16(float weight)
{
    uint32_t bits;
    memcpy(&bits, &weight, sizeof bits);
    uint16_t half = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    return (uint16_t)(half | (weight != 0 && !(half & 0x7fff)));
}

/* One weight of each filter in a panel. */
typedef struct {
    int64_t first, lanes;
    int64_t term, y, x, channel;
    const float *scales;
} Across;

static void pack_across(const Filters *filters, Across at, DType dtype, char *to)
{
    for (int64_t lane = 0; lane < at.lanes; lane++, to += sizeof(uint32_t)) {
        if (dtype == DTYPE_INT8) {
            int64_t weight = filter_integer(filters, at.first + lane, at.y, at.x, at.channel);
            *(int8_t *)to = weight_term(weight, at.term, INT8_MIN);
            continue;
        }
        float weight = at.scales[at.first + lane] *
                       filter_real(filters, at.first + lane, at.y, at.x, at.channel);
        if (dtype == DTYPE_FLOAT32)
            *(float *)to = weight;
        else
            *(uint16_t *)to = rounded_to_bfloat16(weight);
    }
}

void layer_words(LayerBuilder *layer, const Match *match, const Product *product,
                 const Tiling *tiling, DType dtype, int64_t terms, int64_t words)
{
    const Filters *filters = &product->filters;
    Tiling panels = tiling_by_panel(tiling);
    int64_t size = (int64_t)dtype_size(dtype), in_word = 4 / size,
            columns = product->image.x.window.size;
    int64_t term_size = words * panels.width * in_word;
    char *packed = layer_weights(layer, match, dtype, panels.blocks * terms * term_size);
    const float *scales = dtype == DTYPE_INT8 ? NULL : finish_lane_scales(match, &panels);
    for (int64_t i = 0; i < panels.blocks * terms; i++, packed += term_size * size)
        for (int64_t k = 0; k < window_depth(product); k++) {
            int64_t tap = k / filters->depth;
            Across at = {i / terms * panels.width,
                         tiling_lanes(&panels, i / terms),
                         i % terms,
                         tap / columns,
                         tap % columns,
                         k % filters->depth,
                         scales};
            pack_across(filters, at, dtype,
                        packed + (k / in_word * panels.width * in_word + k % in_word) * size);
        }
}
