/* softmax(masks(queries * keys)) * values, with the scores of only one tile in memory. Its rows go
 * by batch, head of the keys, query, and the heads that share those keys. */
#pragma once

#include "kernels/attention_rows.h"
#include "kernels/attention_tiles.h"

INLINE const float *keys_of_band(const QueryBand *band, const HeadStrides *strides,
                                 const float *base)
{
    return base + strides->offset + (ptrdiff_t)band->batch * strides->batch +
           (ptrdiff_t)band->group * strides->head;
}

INLINE void attention_f32(const AttentionF32 *shape, const float *query, const float *key,
                          const float *value, const void *mask_0, const void *mask_1,
                          const void *mask_2, const void *mask_3, float *output, void *scratch,
                          int first, int last)
{
    int rows = shape->queries * shape->sharers;
    QueryBand band;
    band.query = query;
    band.masks[0] = mask_0;
    band.masks[1] = mask_1;
    band.masks[2] = mask_2;
    band.masks[3] = mask_3;
    band.output = output;
    divide_scratch(shape, &band, (float *)scratch);
    for (int row = first; row < last; row += band.rows) {
        band.batch = row / rows / shape->groups;
        band.group = row / rows % shape->groups;
        band.first = row % rows;
        band.rows = least(least(last - row, rows - band.first), shape->band);
        band.key = keys_of_band(&band, &shape->key, key);
        band.value = keys_of_band(&band, &shape->value, value);
        if (4 * rows < 3 * LANES && shape->key.column == 1 && shape->value.column == 1)
            attend_by_row(shape, &band);
        else
            attend_by_tile(shape, &band);
        end_band(shape, &band);
    }
}
