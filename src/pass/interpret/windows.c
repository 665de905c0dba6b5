/* Products and pools, in double. That holds the product of two floats, and any sum of products of
 * bytes, exactly; so one kernel serves both, and fused multiply-adds could change nothing. Each
 * lane of a vector is a sum of its own, so its width could not either. */
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "graph/leaf.h"
#include "op/pool.h"
#include "op/product.h"
#include "pass/interpret/shortcuts.h"

enum { TILE_PIXELS = 4, TILE_FILTERS = 4, PADDING = 0 };

typedef double Pair __attribute__((vector_size(2 * sizeof(double))));

/* A matrix product is a convolution of one tap, with a matrix of weights for each of its batches.
 */
typedef struct {
    int64_t pixels, taps;  /* of the result; of the window */
    int32_t *sources;      /* [pixel][tap]: a row of `image` */
    int64_t channels;      /* in such a row */
    double *image;         /* a row of zeros for padding, then the input less its zero point */
    int64_t groups, depth; /* depth is the channels of a group */
    int64_t filters;       /* of a group */
    int64_t batches;
    double *weights; /* [batch][group][filters / TILE_FILTERS][tap][depth][TILE_FILTERS] */
} Windows;

static void load_image(const Windows *w, const Tensor *input, double zero)
{
    double *to = w->image + w->channels;
    int64_t count = type_count(input->type);
    const float *reals = input->data;
    const int8_t *bytes = input->data;
    for (int64_t i = 0; i < count; i++)
        to[i] = (input->type.dtype == DTYPE_FLOAT32 ? (double)reals[i] : bytes[i]) - zero;
}

static void store(const Task *task, int64_t position, double value)
{
    if (task->node->type.dtype == DTYPE_FLOAT32)
        ((float *)task->result)[position] = (float)value;
    else if (task->node->type.dtype == DTYPE_INT32)
        ((int32_t *)task->result)[position] = (int32_t)(int64_t)value;
    else
        ((int8_t *)task->result)[position] = (int8_t)round(value);
}

int32_t window_source(const Window *window, Type image, Type result, int64_t pixel, int64_t tap)
{
    int64_t source = 0, stride = 1;
    for (int i = (int)window->rank - 1; i >= 0; i--) {
        WindowAxis axis = window->axes[i];
        int64_t at = pixel % result.dims[1 + i] * axis.stride - axis.before +
                     tap % axis.size * axis.dilation;
        if (at < 0 || at % axis.spread || at / axis.spread >= image.dims[1 + i])
            return PADDING;
        source += at / axis.spread * stride;
        stride *= image.dims[1 + i];
        pixel /= result.dims[1 + i];
        tap /= axis.size;
    }
    return (int32_t)(1 + source + pixel * stride);
}

/* Without a window, each row of the result reads the same row of the input. */
static Windows *windows_new(Context *cx, const Node *node, const Window *window)
{
    Type image = node->in[0]->type;
    Windows *w = NEW(cx, Windows);
    *w = (Windows){.pixels = type_span(node->type, 0, node->type.rank - 1),
                   .taps = window ? window_taps(window) : 1,
                   .channels = type_dim(image, -1)};
    w->image = NEW_ARRAY(cx, double, w->channels + type_count(image));
    w->sources = NEW_ARRAY(cx, int32_t, (w->pixels + TILE_PIXELS) * w->taps);
    for (int64_t i = 0; i < w->pixels * w->taps; i++)
        w->sources[i] = window ? window_source(window, image, node->type, i / w->taps, i % w->taps)
                               : (int32_t)(1 + i);
    return w;
}

/* Products */

static int64_t block_size(const Windows *w)
{
    return w->taps * w->depth * TILE_FILTERS;
}

static void pack_weights(const Windows *w, const Task *task)
{
    bool convolves = task->node->op == &op_convolution;
    int64_t length = w->taps * w->depth, blocks = divide_up(w->filters, TILE_FILTERS);
    for (int64_t set = 0; set < w->batches * w->groups; set++)
        for (int64_t filter = 0; filter < w->filters; filter++) {
            double *to = w->weights + (set * blocks + filter / TILE_FILTERS) * block_size(w);
            for (int64_t k = 0; k < length; k++)
                to[k * TILE_FILTERS + filter % TILE_FILTERS] =
                    tensor_real(&task->in[1], convolves ? (set * w->filters + filter) * length + k
                                                        : (set * length + k) * w->filters + filter);
        }
}

static void multiply_tile(const Windows *w, const int32_t *sources, const double *image,
                          const double *weights, double *tile)
{
    Pair sums[TILE_PIXELS][2] = {0};
    for (int64_t tap = 0; tap < w->taps; tap++) {
        const double *rows[TILE_PIXELS];
        _Pragma("GCC unroll 4") for (int p = 0; p < TILE_PIXELS; p++) rows[p] =
            image + sources[p * w->taps + tap] * w->channels;
        for (int64_t k = 0; k < w->depth; k++, weights += TILE_FILTERS) {
            Pair first = {weights[0], weights[1]}, second = {weights[2], weights[3]};
            _Pragma("GCC unroll 4") for (int p = 0; p < TILE_PIXELS; p++)
            {
                sums[p][0] += rows[p][k] * first;
                sums[p][1] += rows[p][k] * second;
            }
        }
    }
    memcpy(tile, sums, sizeof sums);
}

static void multiply_pixels(const Task *task, const double *weights, int64_t first, int64_t count)
{
    const Windows *w = task->details;
    for (int64_t group = 0; group < w->groups; group++)
        for (int64_t filter = 0; filter < w->filters; filter += TILE_FILTERS) {
            double tile[TILE_PIXELS][TILE_FILTERS];
            multiply_tile(w, w->sources + first * w->taps, w->image + group * w->depth, weights,
                          &tile[0][0]);
            weights += block_size(w);
            for (int64_t p = 0; p < count; p++)
                for (int64_t i = 0; i < smaller(TILE_FILTERS, w->filters - filter); i++)
                    store(task, ((first + p) * w->groups + group) * w->filters + filter + i,
                          tile[p][i]);
        }
}

static int64_t batch_size(const Windows *w)
{
    return w->groups * divide_up(w->filters, TILE_FILTERS) * block_size(w);
}

static void run_product(const Task *task)
{
    const Windows *w = task->details;
    load_image(w, &task->in[0], (double)product_input_zero(task->node));
    if (!constant_of(task->node->in[1]))
        pack_weights(w, task);
    int64_t rows = w->pixels / w->batches;
    for (int64_t batch = 0; batch < w->batches; batch++)
        for (int64_t row = 0; row < rows; row += TILE_PIXELS)
            multiply_pixels(task, w->weights + batch * batch_size(w), batch * rows + row,
                            smaller(TILE_PIXELS, rows - row));
}

static bool prepare_product(Context *cx, Task *task)
{
    const Node *node = task->node;
    const Convolution *convolution = node->op == &op_convolution ? convolution_of(node) : NULL;
    int batch_axes = convolution ? 0 : node->type.rank - 2;
    int64_t all = type_span(node->type, 0, batch_axes);
    int64_t batches = type_span(node->in[1]->type, 0, batch_axes);
    if (type_span(node->in[0]->type, 0, batch_axes) != all || (batches != 1 && batches != all))
        return false;
    Windows *w = windows_new(cx, node, convolution ? &convolution->window : NULL);
    w->groups = convolution ? convolution->groups : 1;
    w->depth = w->channels / w->groups;
    w->filters = type_dim(node->type, -1) / w->groups;
    w->batches = batches;
    if (!constant_of(node->in[1])) {
        w->weights = NEW_ARRAY(cx, double, batches *batch_size(w));
    } else if (task->packed->weights) {
        w->weights = task->packed->weights;
    } else {
        w->weights = NEW_ARRAY(task->packed->cx, double, batches *batch_size(w));
        pack_weights(w, task);
        task->packed->weights = w->weights;
    }
    task->details = w;
    task->run = run_product;
    return true;
}

/* Pools */

static double pooled(const Windows *w, PoolKind kind, const int32_t *sources, int64_t channel)
{
    double total = kind == POOL_MAXIMUM ? -INFINITY : 0, count = 0;
    for (int64_t tap = 0; tap < w->taps; tap++) {
        if (sources[tap] == PADDING)
            continue;
        double value = w->image[sources[tap] * w->channels + channel];
        total = kind != POOL_MAXIMUM ? total + value : value > total ? value : total;
        count++;
    }
    if (count == 0)
        return 0;
    return kind == POOL_AVERAGE ? total / count : total;
}

static void run_pool(const Task *task)
{
    const Windows *w = task->details;
    PoolKind kind = (PoolKind)pool_of(task->node)->kind;
    load_image(w, &task->in[0], 0);
    for (int64_t pixel = 0; pixel < w->pixels; pixel++)
        for (int64_t channel = 0; channel < w->channels; channel++)
            store(task, pixel * w->channels + channel,
                  pooled(w, kind, w->sources + pixel * w->taps, channel));
}

bool shortcut_windows(Context *cx, Task *task)
{
    const Node *node = task->node;
    if (node->op->kind != KIND_ANCHOR || constant_of(node->in[0]) ||
        (node->in[0]->type.dtype != DTYPE_FLOAT32 && node->in[0]->type.dtype != DTYPE_INT8))
        return false;
    if (is_product(node))
        return prepare_product(cx, task);
    if (node->op != &op_pool)
        return false;
    task->details = windows_new(cx, node, &pool_of(node)->window);
    task->run = run_pool;
    return true;
}
