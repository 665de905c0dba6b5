/* Reductions inside an epilogue. Warps add their parts to a cell with atomics, and count the terms
 * there. Whichever completes the count stores the result, so no second kernel is needed. */
#pragma once
#include "cuda/vector.h"

namespace ingot {

/* All zeros when the kernel starts. */
struct Cell {
    double sum; /* a float would drift, over many parts */
    unsigned rank, terms;
};

/* What a reduction's result varies with, beside the batch. */
enum class Keeps { rows, columns, nothing };

/* Unsigned numbers in the order of the floats, with 0 below all and NaN above. */
INGOT_DEVICE unsigned rank_of(float x)
{
    unsigned bits = __float_as_uint(x);
    return x != x ? ~0U : bits >> 31 ? ~bits : bits | 1U << 31;
}

INGOT_DEVICE float ranked(unsigned rank)
{
    return __uint_as_float(rank >> 31 ? rank ^ 1U << 31 : ~rank);
}

template <class Operation_, Keeps keeps_, class T> struct Reduction {
    using Operation = Operation_;
    static constexpr Keeps keeps = keeps_;
    T *result;
    Cell *cells;
    unsigned terms; /* of each result */

    INGOT_DEVICE void contribute(int offset, float part, unsigned part_terms) const
    {
        constexpr bool adds = std::is_same_v<Operation, Sum>;
        constexpr float sign = std::is_same_v<Operation, Minimum> ? -1 : 1;
        Cell *cell = cells + offset;
        if constexpr (adds)
            atomicAdd(&cell->sum, double(part));
        else
            atomicMax(&cell->rank, rank_of(sign * part));
        __threadfence();
        if (atomicAdd(&cell->terms, part_terms) + part_terms != terms)
            return;
        __threadfence();
        result[offset] = convert<T>(adds ? float(atomicAdd(&cell->sum, 0.0))
                                         : sign * ranked(atomicOr(&cell->rank, 0)));
    }
};

} // namespace ingot
