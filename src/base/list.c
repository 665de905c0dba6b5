#include "base/list.h"

#include <limits.h>
#include <string.h>

#include "base/allowance.h"

void *list_reserve(Context *cx, void *items, int count, int *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        fail_at(cx, NULL, "the model is too large");
    *capacity = count ? 2 * count : 4;
    allowance_expect_index(cx, (size_t)*capacity * item_size);
    void *grown = allocate(cx, (size_t)*capacity, item_size);
    if (count)
        memcpy(grown, items, (size_t)count * item_size);
    return grown;
}
