/* Softmax and layer normalisation. Some lanes of one warp take each row, and then run its epilogue.
 * The generated epilogue also has `source(row, column)`, which reads the operand. */
#pragma once
#include "cuda/exact_math.h"
#include "cuda/launch.h"
#include "cuda/vector.h"

namespace ingot {

constexpr int ROW_THREADS = 128, BLOCK_STEPS = 16;

/* A lane's part of a row. It stays in registers, unless it is long and has to be read again. */
template <class Epilogue, int Lanes> struct Row {
    static constexpr int COLUMNS = Epilogue::columns, STEPS = divide_up(COLUMNS, Lanes *WIDTH);
    static constexpr bool HELD = STEPS <= 4;

    const Epilogue &epilogue;
    int row, first_column;
    bool inside; /* lanes past the last row repeat it, since every lane has to shuffle */
    Vector<float> held[HELD ? STEPS : 1];

    INGOT_DEVICE Row(const Epilogue &given, int rows) : epilogue(given)
    {
        unsigned wanted = blockIdx.x * (ROW_THREADS / Lanes) + threadIdx.x / Lanes;
        inside = wanted < unsigned(rows);
        row = inside ? wanted : rows - 1;
        first_column = threadIdx.x % Lanes * WIDTH;
        if constexpr (HELD)
            for_each_step([&](int step, int column) { held[step] = read(column); });
    }

    template <class Body> INGOT_DEVICE void for_each_step(Body body) const
    {
#pragma unroll(HELD ? STEPS : 1)
        for (int step = 0; step < STEPS; step++)
            if (int column = first_column + step * Lanes * WIDTH; column < COLUMNS)
                body(step, column);
    }

    INGOT_DEVICE Vector<float> read(int column) const
    {
        auto source = epilogue.source(row, column);
        Vector<float> values;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            values.at[i] = convert<float>(source.at[i]);
        return values;
    }

    template <class Term> INGOT_DEVICE Vector<float> terms(int step, int column, Term term) const
    {
        Vector<float> values = HELD ? held[HELD ? step : 0] : read(column);
#pragma unroll
        for (float &value : values.at)
            value = term(value);
        return values;
    }

    template <class Operation, class Term> INGOT_DEVICE float reduce(Term term) const
    {
        /* A float would drift over a long row, so its parts go into a double. */
        constexpr bool is_long = std::is_same_v<Operation, Sum> && STEPS > BLOCK_STEPS;
        double blocks = 0;
        float total = Operation::identity;
        for_each_step([&](int step, int column) {
            Vector<float> values = terms(step, column, term);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                if (COLUMNS % WIDTH == 0 || column + i < COLUMNS)
                    total = Operation::combine(total, values.at[i]);
            if (is_long && step % BLOCK_STEPS == BLOCK_STEPS - 1) {
                blocks += total;
                total = 0;
            }
        });
        return combine_lanes<Operation, 1, Lanes>(is_long ? float(blocks + total) : total);
    }

    template <class Term> INGOT_DEVICE void finish(Term term) const
    {
        if (inside)
            for_each_step([&](int step, int column) {
                epilogue.visit(0, row, column, terms(step, column, term),
                               epilogue.load(0, row, column), nullptr);
            });
    }
};

template <class Epilogue, int Lanes>
__global__ __launch_bounds__(ROW_THREADS) void softmax(int rows, Epilogue epilogue)
{
    Row<Epilogue, Lanes> row(epilogue, rows);
    float top = row.template reduce<Maximum>([](float x) { return x; });
    auto weight = [=](float x) { return quick::exp(x - top); };
    float scale = quick::divide(1, row.template reduce<Sum>(weight));
    row.finish([=](float x) { return weight(x) * scale; });
}

template <class Epilogue, int Lanes>
__global__ __launch_bounds__(ROW_THREADS) void normalize(int rows, float epsilon, Epilogue epilogue)
{
    Row<Epilogue, Lanes> row(epilogue, rows);
    constexpr float SHARE = 1.0f / Epilogue::columns;
    float mean = row.template reduce<Sum>([](float x) { return x; }) * SHARE;
    float squares = row.template reduce<Sum>([=](float x) { return (x - mean) * (x - mean); });
    float scale = rsqrtf(squares * SHARE + epsilon);
    row.finish([=](float x) { return (x - mean) * scale; });
}

template <int Lanes> struct Softmax {
    template <class Epilogue>
    static cudaError_t run(int rows, const Epilogue &epilogue, cudaStream_t stream)
    {
        Grid grid = {dim3(divide_up(rows, ROW_THREADS / Lanes)), ROW_THREADS};
        return launch(softmax<Epilogue, Lanes>, grid, stream, rows, epilogue);
    }
};

template <int Lanes> struct Normalize {
    template <class Epilogue>
    static cudaError_t run(int rows, float epsilon, const Epilogue &epilogue, cudaStream_t stream)
    {
        Grid grid = {dim3(divide_up(rows, ROW_THREADS / Lanes)), ROW_THREADS};
        return launch(normalize<Epilogue, Lanes>, grid, stream, rows, epsilon, epilogue);
    }
};

} // namespace ingot
