// Drives a Calyx design in Verilator. The arguments name memories of `main`. Standard input holds
// commands and standard output their answers, all as 64-bit words:
//
//   LOAD memory count word...
//   DUMP memory count            -> word...
//   WATCH layer memory count     has each run dump that memory whenever the layer ends
//   RUN limit                    -> (layer cycles word...)... 0 cycles
//
// Layers count from 1. A run that reaches its limit ends the program, with -1 in place of the 0.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

#include "Vbench.h"
#include "verilated.h"
#include "verilated_syms.h"

namespace
{

enum Command { LOAD, DUMP, WATCH, RUN };
enum { RESET_CYCLES = 3 };

struct Watch {
    int64_t layer;
    const VerilatedVar *memory;
    int64_t count;
};

using Watches = std::vector<Watch>;

int64_t take()
{
    int64_t word = 0;
    return std::fread(&word, sizeof word, 1, stdin) == 1 ? word : -1;
}

void give(int64_t word)
{
    (void)std::fwrite(&word, sizeof word, 1, stdout);
}

char *word_at(const VerilatedVar *memory, int64_t row)
{
    return static_cast<char *>(memory->datap()) + row * memory->entSize();
}

void load(const VerilatedVar *memory, int64_t count)
{
    for (int64_t row = 0; row < count; row++) {
        const uint64_t word = take() & VL_MASK_Q(memory->packed().elements());
        std::memcpy(word_at(memory, row), &word, memory->entSize());
    }
}

void dump(const VerilatedVar *memory, int64_t count)
{
    for (int64_t row = 0; row < count; row++) {
        int64_t word = 0;
        std::memcpy(&word, word_at(memory, row), memory->entSize());
        give(word);
    }
}

void tick(Vbench &bench)
{
    bench.clk = 0;
    bench.eval();
    bench.clk = 1;
    bench.eval();
}

void end_layer(int64_t layer, int64_t cycles, const Watches &watches)
{
    give(layer);
    give(cycles);
    for (const Watch &watch : watches)
        if (watch.layer == layer)
            dump(watch.memory, watch.count);
}

bool run(Vbench &bench, int64_t limit, const Watches &watches)
{
    bench.start = 0;
    for (int cycle = 0; cycle < RESET_CYCLES; cycle++)
        tick(bench);
    bench.start = 1;
    tick(bench);
    int64_t cycles = 0, layer = 0, began = 0;
    for (;; cycles++, tick(bench)) {
        if (bench.layer != layer || bench.done != 0) {
            if (layer != 0)
                end_layer(layer, cycles - began, watches);
            layer = bench.layer;
            began = cycles;
        }
        if (bench.done != 0 || cycles == limit)
            break;
    }
    give(bench.done != 0 ? 0 : -1);
    give(cycles);
    return bench.done != 0;
}

const VerilatedVar *take_memory(const VerilatedContext &context, char **names)
{
    return context.scopeFind(names[take()])->varFind("mem");
}

} // namespace

int main(int /*count*/, char **words)
{
    VerilatedContext context;
    Vbench bench{&context};
    bench.eval();
    Watches watches;
    for (int64_t command; (command = take()) >= 0;) {
        if (command == RUN) {
            if (!run(bench, take(), watches))
                break;
            continue;
        }
        const int64_t layer = command == WATCH ? take() : 0;
        const VerilatedVar *memory = take_memory(context, words + 1);
        const int64_t count = take();
        if (command == LOAD)
            load(memory, count);
        else if (command == DUMP)
            dump(memory, count);
        else
            watches.push_back({layer, memory, count});
    }
    return 0;
}
