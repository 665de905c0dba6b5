#include "plan/layer/threads.h"

#include "base/integer.h"
#include "shapes/parts.h"

/* Below these, starting a thread costs more than it saves. */
enum { MACS_FOR_THREADS = 1 << 18, ELEMENTS_FOR_THREADS = 1 << 15 };

bool is_worth_threads(int64_t macs, Type result)
{
    return macs >= MACS_FOR_THREADS || type_count(result) >= ELEMENTS_FOR_THREADS;
}

/* With one part each, threads keep the rows that their caches hold from the layer before. */
static bool is_worth_small_parts(const Layer *layer)
{
    int64_t parts = (int64_t)PARTS_FOR_THREAD * layer->threads;
    int64_t efficient = layer->efficient_rows        ? layer->efficient_rows
                        : layer->call && layer->macs ? size_bound(layer->band)
                                                     : 1;
    bool is_large = layer->macs >= 2 * parts * MACS_FOR_THREADS ||
                    2 * type_count(layer->type) >= parts * ELEMENTS_FOR_THREADS;
    return is_large && !size_varies(layer->actual_rows) && 2 * layer->rows >= parts * efficient &&
           layer->rows >= parts * layer->row_unit;
}

void layer_share(Layer *layer, int threads, int column_parts)
{
    if (column_parts) {
        layer->shares_columns = true;
        layer->threads = threads;
        layer->parts = column_parts;
    } else if (is_worth_threads(layer->macs, layer->type)) {
        layer->threads = (int)smaller(threads, divide_up(layer->rows, layer->row_unit));
        layer->parts = layer->threads * (is_worth_small_parts(layer) ? PARTS_FOR_THREAD : 1);
    }
    int64_t macs_each = layer->macs / larger(type_count(layer->type), 1);
    layer->least_shared = smaller(MACS_FOR_THREADS / larger(macs_each, 1), ELEMENTS_FOR_THREADS);
    for (int i = 0; i < layer->arguments.count; i++)
        if (layer->arguments.items[i].use == USE_SCRATCH)
            layer->arguments.items[i].storage->bytes *= layer->threads;
}
