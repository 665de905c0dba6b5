/* The flag in which a run leaves the number of a check that did not hold. */
#pragma once
#include "cuda/launch.h"

namespace ingot {

/* Many threads may set it at once, which is defined only for volatile and atomic accesses.
 * Whichever wins, its check did fail. */
INGOT_DEVICE volatile int32_t &flag(int32_t *place)
{
    return *place;
}

} // namespace ingot
