#include "target/weights.h"

#include "base/integer.h"
#include "base/text.h"
#include "plan/module/carried.h"

Weights weights_lay_out(Context *cx, const Plan *plan, const char *name)
{
    Weights weights = {.file.name = format(cx, "%s.weights", name),
                       .offsets = NEW_ARRAY(cx, int64_t, plan->storages.count)};
    const uint8_t *zeros = allocate(cx, 1, (size_t)plan->alignment);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (!storage_has_data(storage))
            continue;
        int64_t padded = round_up(storage->bytes, plan->alignment);
        list_push(cx, &weights.file.parts, (Bytes){storage->data, (size_t)storage->bytes});
        list_push(cx, &weights.file.parts, (Bytes){zeros, (size_t)(padded - storage->bytes)});
        weights.offsets[id] = weights.bytes;
        weights.bytes += padded;
    }
    return weights;
}
