/* The program around a model when Ingot runs it on a GPU: PROGRAM RUNS PROFILE < inputs > results.
 * It reads each run's inputs and writes its outputs, as raw bytes. Then it writes microseconds as
 * doubles: those of one run and, in a profile, those of each layer. Last come two int32s: the flag
 * of a failed check or 0, and the run that left it. A run that fails is the last.
 *
 * "board-model.h" includes the model's code and defines the BOARD_ macros. */
static void board_mark(int layer);
#define INGOT_LAYER_BEGIN(layer) board_mark(layer)
#define INGOT_LAYER_END(layer) board_mark(-1)

#include "board-model.h"

#include <stdio.h>
#include <stdlib.h>

#include <vector>

enum { BOARD_STATE = BOARD_INPUTS + BOARD_OUTPUTS, BOARD_ARENA, BOARD_WEIGHTS, BOARD_BLOCKS };

static const size_t board_bytes[BOARD_BLOCKS] = {BOARD_BYTES};
static void *board_blocks[BOARD_BLOCKS];
static cudaStream_t board_stream;

static void board_require(bool holds, const char *complaint, const char *detail = "")
{
    if (holds)
        return;
    fprintf(stderr, "%s%s\n", complaint, detail);
    exit(1);
}

static void board_check(int error, const char *complaint = "CUDA reports: ")
{
    board_require(!error, complaint, error ? cudaGetErrorString(cudaError_t(error)) : "");
}

static void board_write(const void *data, size_t bytes)
{
    board_require(fwrite(data, 1, bytes, stdout) == bytes, "cannot write the results");
}

/* Each event has a mark: the layer that follows it, or -1. */
static std::vector<cudaEvent_t> board_events;
static std::vector<int> board_marks;
static bool board_marking;

static void board_record(int layer)
{
    if (board_marks.size() == board_events.size())
        board_check(cudaEventCreate(&board_events.emplace_back()));
    board_check(cudaEventRecord(board_events[board_marks.size()], board_stream));
    board_marks.push_back(layer);
}

static void board_mark(int layer)
{
    if (board_marking)
        board_record(layer);
}

/* Adds the time of the run to spent[0], or that of each layer to those after it. */
static void board_time_run(double *spent, bool by_layer)
{
    board_marks.clear();
    board_marking = by_layer;
    board_record(-1);
    board_check(BOARD_RUN(board_blocks, board_stream));
    board_record(-1);
    board_check(cudaStreamSynchronize(board_stream));
    for (size_t i = 0; i + 1 < board_marks.size(); i++) {
        float milliseconds;
        board_check(cudaEventElapsedTime(&milliseconds, board_events[i], board_events[i + 1]));
        if (!by_layer || board_marks[i] >= 0)
            spent[1 + board_marks[i]] += 1e3 * milliseconds;
    }
}

/* Keeps the least of each time, which other work on the GPU disturbs least. */
static void board_profile()
{
    std::vector<double> least;
    double total = 0;
    for (int repeat = 0; repeat < 3 || (repeat < 200 && total < 3e5); repeat++) {
        std::vector<double> spent(1 + BOARD_LAYERS);
        board_time_run(spent.data(), false);
        board_time_run(spent.data(), true);
        total += spent[0];
        for (size_t i = 0; i < least.size(); i++)
            spent[i] = least[i] < spent[i] ? least[i] : spent[i];
        least = spent;
    }
    board_write(least.data(), least.size() * sizeof(double));
}

static void board_copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    board_check(cudaMemcpyAsync(to, from, bytes, kind, board_stream));
    board_check(cudaStreamSynchronize(board_stream));
}

/* Whatever the model may not rely on starts as NaN. */
static void board_prepare_run()
{
    for (int i = 0; i < BOARD_INPUTS; i++) {
        std::vector<char> data(board_bytes[i]);
        board_require(fread(data.data(), 1, data.size(), stdin) == data.size(),
                      "cannot read the inputs");
        board_copy(board_blocks[i], data.data(), data.size(), cudaMemcpyHostToDevice);
    }
    for (int i = BOARD_INPUTS; i < BOARD_WEIGHTS; i++)
        board_check(cudaMemsetAsync(board_blocks[i], 0xff, board_bytes[i], board_stream));
    board_check(BOARD_RESET(board_blocks, board_stream));
}

/* Returns whether the run failed. */
static bool board_write_failure(long run, bool even_if_none)
{
    int32_t failure[] = {0, int32_t(run)};
    board_check(BOARD_READ_FLAG(board_blocks[BOARD_ARENA], &failure[0], board_stream));
    board_check(cudaStreamSynchronize(board_stream));
    if (failure[0] || even_if_none)
        board_write(failure, sizeof failure);
    return failure[0];
}

int main(int count, char **words)
{
    long runs = count > 1 ? strtol(words[1], nullptr, 10) : 1;
    board_check(cudaStreamCreate(&board_stream));
    for (int i = 0; i < BOARD_BLOCKS; i++)
        board_check(cudaMalloc(&board_blocks[i], board_bytes[i] ? board_bytes[i] : 1),
                    "the model does not fit the GPU: ");
    board_check(BOARD_LOAD(board_blocks, board_stream));
    double total = 0;
    for (long run = 0; run < runs; run++) {
        board_prepare_run();
        board_time_run(&total, false);
        if (board_write_failure(run, false))
            return fflush(stdout) != 0;
        for (int i = BOARD_INPUTS; i < BOARD_STATE; i++) {
            std::vector<char> data(board_bytes[i]);
            board_copy(data.data(), board_blocks[i], data.size(), cudaMemcpyDeviceToHost);
            board_write(data.data(), data.size());
        }
    }
    double mean = total / double(runs);
    if (count > 2 && words[2][0] == '1')
        board_profile();
    else
        board_write(&mean, sizeof mean);
    board_write_failure(runs - 1, true);
    return fflush(stdout) != 0;
}
