#include "plan/plan.h"

#include "base/integer.h"

int64_t layer_share_start(const Layer *layer, int thread)
{
    int64_t units = divide_up(layer->rows, layer->row_unit);
    return smaller(divide_up(units * thread, layer->threads) * layer->row_unit, layer->rows);
}

int64_t layer_bytes(const Layer *layer, Use use)
{
    int64_t bytes = 0;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (argument->use == use)
            bytes += use == USE_SCRATCH ? argument->storage->bytes : argument->bytes;
    }
    return bytes;
}
