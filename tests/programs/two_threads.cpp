// Runs one model on two threads at once, each with an arena of its own. Both must keep getting what
// a first run alone gave, which is written to the standard output.
#include <cstdio>
#include <cstring>
#include <thread>
#include <type_traits>

#include "net.h"

using Input = std::remove_pointer_t<decltype(net_input_0(nullptr))>;
using Output = std::remove_pointer_t<decltype(net_output_0(nullptr))>;

static Input input[NET_INPUT_0_COUNT];
static Output alone[NET_OUTPUT_0_COUNT];

struct Runner {
    alignas(NET_ARENA_ALIGN) unsigned char arena[NET_ARENA_BYTES];
    Output output[NET_OUTPUT_0_COUNT];
    bool differs;
};

static void run_often(Runner *runner)
{
    for (int i = 0; i < 20; i++)
        runner->differs |= net_run(runner->arena, input, runner->output) ||
                           std::memcmp(runner->output, alone, sizeof alone) != 0;
}

int main()
{
    static Runner first, second;
    if (std::fread(input, sizeof input, 1, stdin) != 1 || net_run(first.arena, input, alone))
        return 1;
    std::thread other(run_often, &second);
    run_often(&first);
    other.join();
    return first.differs || second.differs || std::fwrite(alone, sizeof alone, 1, stdout) != 1;
}
