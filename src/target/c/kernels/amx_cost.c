/* The figures are cycles of a Xeon. A step is the work of one tile instruction: 16 pixels, by 16
 * filters, by 64 bytes of depth. */
#include "target/c/kernels/amx_cost.h"

#include <math.h>

#include "base/integer.h"
#include "target/c/kernels/windows.h"

enum {
    /* Intel's peak is 16. With its loads, a plain loop on Emerald Rapids takes twice that. */
    TILE_STEP = 32,
    /* Two multipliers at nine tenths of their peak, with 16 floats or 64 bytes each. */
    FLOAT_STEP = 285,
    BYTE_STEP = 142,
    /* For each term of a step's float32 weights. That loop loses 40% to it at 32 pixels. */
    SPLIT_STEP = 80,
    /* The rest are not measured, but guessed from counts of instructions. */
    WEIGHT_LINE = 2,    /* to read 64 bytes from the second cache */
    WINDOW_LINE = 3,    /* to make 64 bytes of a window's row */
    STORED_TILE = 64,   /* to store a tile of sums, and load it as vectors */
    CONFIGURATION = 600 /* with the wait for the first tile and the last */
};

AmxWork amx_work(const Product *product, int64_t terms, bool are_bytes)
{
    const WindowAxis *x = &product->image.x.window;
    int64_t runs = product->image.y.window.size * (x->dilation == 1 ? 1 : x->size);
    return (AmxWork){window_depth(product), product->filters.count, runs, terms, are_bytes, 1};
}

static int64_t step_depth(AmxWork work)
{
    return work.are_bytes ? LINE_BYTES : LINE_BYTES / 2;
}

static double vector_cycles(AmxWork work, int64_t pixels)
{
    double steps =
        (double)(divide_up(work.filters, AMX_ROWS) * work.depth) / (double)step_depth(work);
    double products = (double)pixels / AMX_ROWS * (work.are_bytes ? BYTE_STEP : FLOAT_STEP);
    double reads = (work.are_bytes ? AMX_ROWS : 2 * AMX_ROWS) * WEIGHT_LINE;
    return steps * fmax(products, reads) * (work.are_bytes ? (double)work.terms : 1) *
           work.vector_share;
}

static int64_t tile_cycles(AmxWork work, int64_t pixels)
{
    int64_t down = divide_up(pixels, AMX_ROWS), across = 2 * divide_up(work.filters, AMX_BLOCK);
    int64_t lines = work.runs * divide_up(work.depth / work.runs, step_depth(work));
    bool splits = !work.are_bytes && work.terms > 1;
    int64_t products = splits ? work.terms * (work.terms + 1) / 2 : work.terms;
    int64_t step = down * products * TILE_STEP + (splits ? work.terms * SPLIT_STEP : 0);
    return CONFIGURATION +
           across * (divide_up(work.depth, step_depth(work)) * step + down * STORED_TILE) +
           pixels * lines * (splits ? work.terms : 1) * WINDOW_LINE;
}

bool amx_is_quicker(AmxWork work, int64_t pixels)
{
    return (double)tile_cycles(work, pixels) < vector_cycles(work, pixels);
}
