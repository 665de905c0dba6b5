#include "target/c/kernels/abreast.h"

#include "base/integer.h"
#include "target/c/kernels/tiling.h"

/* Requantising and storing a vector take about as long as this many dot products. */
enum { FINISH_STEPS = 4 };

static int64_t columns_for(const WindowAxis *x, int64_t outputs)
{
    return x->size + (outputs - 1) * x->stride;
}

static int64_t steps_for(const Isa *isa, const Product *product, int64_t outputs)
{
    int64_t run = columns_for(&product->image.x.window, outputs) * product->filters.depth;
    return product->image.y.window.size * divide_up(run, isa_tile_depth(isa));
}

/* A wider window has more weights, which must stay in the first cache. */
static int64_t best_outputs(const Isa *isa, const Product *product)
{
    int64_t best = 1, best_cost = steps_for(isa, product, 1) + FINISH_STEPS;
    for (int64_t outputs = 2; outputs * product->filters.count <= isa->lanes; outputs++) {
        int64_t steps = steps_for(isa, product, outputs), cost = steps + FINISH_STEPS;
        if (product->image.x.out % outputs == 0 && cost * best < best_cost * outputs &&
            steps * isa_tile_depth(isa) * isa->lanes <= NEAR_CACHE_BYTES) {
            best = outputs;
            best_cost = cost;
        }
    }
    return best;
}

/* Each output's copy of the filters lies one stride further along the window. */
static Filters shifted_copies(Context *cx, const Product *product, int64_t outputs)
{
    const Filters *filters = &product->filters;
    const WindowAxis *x = &product->image.x.window;
    int64_t rows = product->image.y.window.size, depth = filters->depth;
    int64_t count = outputs * filters->count, pitch = columns_for(x, outputs) * depth;
    int16_t *copies = NEW_ARRAY(cx, int16_t, count * rows * pitch);
    for (int64_t copy = 0; copy < count; copy++)
        for (int64_t y = 0; y < rows; y++) {
            int16_t *run =
                copies + (copy * rows + y) * pitch + copy / filters->count * x->stride * depth;
            for (int64_t k = 0; k < x->size * depth; k++)
                run[k] = (int16_t)filter_integer(filters, copy % filters->count, y, k / depth,
                                                 k % depth);
        }
    int64_t size = sizeof *copies;
    return (Filters){.data = (const char *)copies,
                     .dtype = DTYPE_INT16,
                     .count = count,
                     .depth = depth,
                     .groups = 1,
                     .filter_step = rows * pitch * size,
                     .y_step = pitch * size,
                     .x_step = depth * size,
                     .channel_step = size};
}

Product product_abreast(Context *cx, const Isa *isa, const Product *product)
{
    const WindowAxis *x = &product->image.x.window;
    bool may_widen =
        product->filters.groups == 1 && x->dilation == 1 && !size_varies(product->image.x.out);
    int64_t outputs = may_widen ? best_outputs(isa, product) : 1;
    if (outputs == 1)
        return *product;
    Product wide = {product->image, shifted_copies(cx, product, outputs)};
    wide.image.x.out /= outputs;
    wide.image.x.window.size = columns_for(x, outputs);
    wide.image.x.window.stride *= outputs;
    return wide;
}
