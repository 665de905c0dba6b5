// Runs the models `real` and `fixed` in one arena: first on buffers of the caller's, then in the
// arena's own slots. Reads NAME.in, and writes both results to NAME.out.
#include <algorithm>
#include <cassert>
#include <fstream>
#include <string>
#include <vector>

#include "fixed.h"
#include "real.h"

static_assert(FIXED_INPUT_0_COUNT == 64 && FIXED_INPUT_0_RANK == 4 && FIXED_INPUT_0_DIM_1 == 8);
static_assert(FIXED_OUTPUT_0_SCALE == 1.0F / 256 && -FIXED_OUTPUT_0_ZERO_POINT == 128);

namespace
{

constexpr size_t arena_bytes = std::max(REAL_ARENA_BYTES, FIXED_ARENA_BYTES);
alignas(std::max(REAL_ARENA_ALIGN, FIXED_ARENA_ALIGN)) unsigned char arena[arena_bytes];

template <typename T>
void run_both_ways(const std::string &name, int (*run)(void *, const T *, T *),
                   T *(*input_slot)(void *), T *(*output_slot)(void *))
{
    std::vector<T> input(REAL_INPUT_0_COUNT), output(REAL_OUTPUT_0_COUNT);
    std::ifstream(name + ".in").read(reinterpret_cast<char *>(input.data()), sizeof(T) * 64);
    std::ofstream results(name + ".out");

    const std::vector<T> before = input;
    assert(run(arena, input.data(), output.data()) == 0 && input == before);
    results.write(reinterpret_cast<char *>(output.data()), sizeof(T) * 10);

    std::fill_n(arena, arena_bytes, 0xff);
    std::copy(input.begin(), input.end(), input_slot(arena));
    assert(run(arena, input_slot(arena), output_slot(arena)) == 0);
    results.write(reinterpret_cast<char *>(output_slot(arena)), sizeof(T) * 10);
}

} // namespace

int main()
{
    run_both_ways("real", real_run, real_input_0, real_output_0);
    run_both_ways("fixed", fixed_run, fixed_input_0, fixed_output_0);
}
