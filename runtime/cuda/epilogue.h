/* Runs an epilogue over the accumulators of one warp, straight from its registers.
 *
 * mma.sync and wgmma leave the same fragments of 16 rows by 8 columns: lane l has rows l / 4 and
 * l / 4 + 8, and columns 2 * (l % 4) and the next. Four fragments side by side give a lane eight
 * values of a row. Constant weights are packed in the order that makes those eight neighbours;
 * otherwise the four lanes of a row trade values until they are. */
#pragma once
#include "cuda/exact_math.h"
#include "cuda/launch.h"
#include "cuda/reduction.h"

namespace ingot {

constexpr int SLAB_COLUMNS = 32;

/* A product of [rows, depth] by [depth, columns] for each of inner_batches * outer_batches. */
struct Problem {
    int rows, columns, depth, inner_batches, outer_batches;
};

/* One stride, along the depth or the other axis, is 1. `leading` is the other. */
template <class T> struct Matrices {
    const T *data;
    int64_t leading, inner_batch, outer_batch;
};

enum class Along { depth, side }; /* where an operand's stride is 1 */
enum class Columns { plain, interleaved };

/* Transposes the 4 x 4 pairs of values that four neighbouring lanes hold. */
INGOT_DEVICE void trade_pairs(Vector<float> &values, int lane)
{
#pragma unroll
    for (int bit = 1; bit <= 2; bit *= 2)
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            if (i & 2 * bit)
                continue;
            float &low = values.at[i], &high = values.at[i + 2 * bit];
            float got = __shfl_xor_sync(ALL_LANES, lane & bit ? low : high, bit);
            low = lane & bit ? got : low;
            high = lane & bit ? high : got;
        }
}

/* Rows / 2 blocks of 16 rows, BlockStride apart, by 32 columns: what a warp visits in one step. */
template <class Epilogue, int Rows, int BlockStride> struct Slab {
    int batch, rows, first_row, first_column, lane;

    INGOT_DEVICE int row(int i) const
    {
        return first_row + i / 2 * BlockStride + i % 2 * 8 + lane / 4;
    }

    INGOT_DEVICE int column() const
    {
        return first_column + lane % 4 * WIDTH;
    }

    INGOT_DEVICE bool has_column(int i) const
    {
        return Epilogue::columns % SLAB_COLUMNS == 0 || column() + i < Epilogue::columns;
    }

    INGOT_DEVICE int rows_inside() const
    {
        int count = 0;
#pragma unroll
        for (int block = 0; block < Rows / 2; block++)
            count += min(max(rows - first_row - block * BlockStride, 0), 16);
        return count;
    }

    /* A lane keeps a total for each of its rows, for each of its columns, or just one. */
    template <class Reduction>
    INGOT_DEVICE void accumulate(Vector<float> &totals, int i, const Vector<float> &values) const
    {
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            constexpr Keeps keeps = Reduction::keeps;
            float &total = totals.at[keeps == Keeps::rows ? i : keeps == Keeps::columns ? j : 0];
            if (has_column(j))
                total = Reduction::Operation::combine(total, values.at[j]);
        }
    }

    /* Combines the lanes' totals, and gives each result to a lane of its own. */
    template <class Reduction, class Offset>
    INGOT_DEVICE void contribute(Reduction reduction, Offset offset, Vector<float> totals) const
    {
        constexpr bool by_row = Reduction::keeps == Keeps::rows;
        constexpr bool by_column = Reduction::keeps == Keeps::columns;
        constexpr int count = by_row ? Rows : by_column ? WIDTH : 1;
        int mine = by_row ? lane % 4 : by_column ? lane / 4 : lane;
        float part = 0;
#pragma unroll
        for (int i = 0; i < count; i++) {
            float total = combine_lanes < typename Reduction::Operation, by_column ? 4 : 1,
                  by_row ? 4 : 32 > (totals.at[i]);
            part = i == mine ? total : part;
        }
        int terms = (by_row ? 1 : rows_inside()) *
                    (by_column ? 1 : min(Epilogue::columns - first_column, SLAB_COLUMNS));
        if (mine < count && (!by_row || row(mine) < rows) && (!by_column || has_column(mine)))
            reduction.contribute(offset(batch, row(mine), column() + mine), part, terms);
    }

    INGOT_DEVICE void prefetch(const Epilogue &epilogue) const
    {
        if (lane % 4 < Rows && row(lane % 4) < rows && first_column < Epilogue::columns)
            epilogue.prefetch(batch, row(lane % 4), first_column);
    }

    INGOT_DEVICE void visit(const Epilogue &epilogue, const Vector<float> (&sums)[Rows]) const
    {
        typename Epilogue::Loaded loaded[Rows];
#pragma unroll
        for (int i = 0; i < Rows; i++)
            loaded[i] = epilogue.load(batch, min(row(i), rows - 1), has_column(0) ? column() : 0);
        Vector<float> totals[Epilogue::reductions + 1];
        epilogue.for_each_reduction([&](int which, auto reduction, auto) {
#pragma unroll
            for (float &total : totals[which].at)
                total = decltype(reduction)::Operation::identity;
        });
#pragma unroll
        for (int i = 0; i < Rows; i++) {
            if (row(i) >= rows || !has_column(0))
                continue;
            Vector<float> reduced[Epilogue::reductions + 1];
            epilogue.visit(batch, row(i), column(), sums[i], loaded[i], reduced);
            epilogue.for_each_reduction([&](int which, auto reduction, auto) {
                accumulate<decltype(reduction)>(totals[which], i, reduced[which]);
            });
        }
        epilogue.for_each_reduction([&](int which, auto reduction, auto offset) {
            contribute(reduction, offset, totals[which]);
        });
    }
};

/* The warp has Blocks blocks of 16 rows, BlockStride apart, by WarpColumns columns.
 * `accumulator(block, fragment, i)` gives a lane's four values of each fragment. */
template <int Blocks, int BlockStride, int WarpColumns, Columns order, class Epilogue,
          class Accumulator>
INGOT_DEVICE void run_epilogue(const Epilogue &epilogue, int batch, int rows, int first_row,
                               int first_column, Accumulator accumulator)
{
    constexpr int SLAB_BLOCKS = Blocks > 1 ? 2 : 1, ROWS = 2 * SLAB_BLOCKS;
    constexpr int ACROSS = WarpColumns / SLAB_COLUMNS, STEPS = ACROSS * Blocks / SLAB_BLOCKS;
    auto slab_at = [&](int step) {
        return Slab<Epilogue, ROWS, BlockStride>{
            batch, rows, first_row + step / ACROSS * SLAB_BLOCKS * BlockStride,
            first_column + step % ACROSS * SLAB_COLUMNS, int(threadIdx.x % 32)};
    };
#pragma unroll
    for (int step = 1; step < STEPS; step++)
        slab_at(step).prefetch(epilogue);

        /* One copy of the epilogue's code serves every step, but registers have no run-time index.
         */
#pragma unroll 1
    for (int step = 0; step < STEPS; step++) {
        auto slab = slab_at(step);
        if (slab.first_row >= rows || slab.first_column >= Epilogue::columns)
            continue;
        Vector<float> sums[ROWS];
#pragma unroll
        for (int known = 0; known < STEPS; known++)
            if (known == 0 || known == step)
#pragma unroll
                for (int i = 0; i < ROWS * WIDTH; i++) {
                    int row = i / WIDTH, column = i % WIDTH;
                    sums[row].at[column] =
                        accumulator(known / ACROSS * SLAB_BLOCKS + row / 2,
                                    known % ACROSS * 4 + column / 2, row % 2 * 2 + column % 2);
                }
        if constexpr (order == Columns::plain)
#pragma unroll
            for (Vector<float> &values : sums)
                trade_pairs(values, slab.lane);
        slab.visit(epilogue, sums);
    }
}

} // namespace ingot
