/* The program around a model when Ingot runs it on the host:
 *
 *     PROGRAM RUNS IN_SEQUENCE < inputs > results
 *
 * It reads each run's inputs and writes its outputs, as raw bytes after any sizes of theirs. Then
 * it writes microseconds as doubles: those of one run and, in a profile, those of each layer and
 * then the share of the time in which the processor was busy with other work. In
 * training, the state comes before the first input and after the last output. Last come the sizes
 * that the last run learned, and two int32s: the number of a check that failed, or 0, and the run
 * that it ended.
 *
 * "board-model.h" includes the model's code and defines the BOARD_ macros. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: the C library's own switch */

#ifdef BOARD_PROFILE
static void board_clock_layer(int layer, double sign);
#define INGOT_LAYER_BEGIN(layer) board_clock_layer(layer, -1)
#define INGOT_LAYER_END(layer) board_clock_layer(layer, 1)
#endif

#include <stdint.h>

extern int64_t board_sizes[];
#define INGOT_SIZE_LEARNED(check, value) (board_sizes[(check)-1] = (value))

#include "board-model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <malloc.h>

/* windows.h would clash with the model's names. */
__declspec(dllimport) int __stdcall QueryPerformanceCounter(int64_t *ticks);
__declspec(dllimport) int __stdcall QueryPerformanceFrequency(int64_t *ticks_per_second);
__declspec(dllimport) void *__stdcall GetCurrentThread(void);
__declspec(dllimport) int __stdcall GetThreadTimes(void *thread, int64_t *start, int64_t *end,
                                                   int64_t *in_kernel, int64_t *in_user);
#endif

/* The inputs, the outputs, the state and the arena. */
enum { BOARD_STATE = BOARD_INPUTS + BOARD_OUTPUTS, BOARD_ARENA, BOARD_BLOCKS };

static const size_t board_bytes[BOARD_BLOCKS] = {BOARD_BYTES};
static void *board_blocks[BOARD_BLOCKS];

static const struct {
    size_t unit;
    int rank;
} board_forms[] = {BOARD_FORMS};

static int32_t board_shapes[BOARD_INPUT_AXES + BOARD_OUTPUT_AXES + 1];
int64_t board_sizes[BOARD_SIZES + 1];

/* Moves `sizes` on to those of the next tensor. */
static size_t board_tensor_bytes(int tensor, const int32_t **sizes)
{
    size_t bytes = board_forms[tensor].unit;
    for (int axis = 0; axis < board_forms[tensor].rank; axis++)
        bytes *= (size_t) * (*sizes)++;
    return bytes;
}

static void board_require(int holds, const char *complaint)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", complaint);
    exit(1);
}

static void board_write(const void *data, size_t bytes)
{
    board_require(fwrite(data, 1, bytes, stdout) == bytes, "cannot write the results");
}

static int32_t board_runs_done;

static void board_finish(int32_t check)
{
    const int32_t ending[] = {check, board_runs_done};
    board_write(board_sizes, BOARD_SIZES * sizeof *board_sizes);
    board_write(ending, sizeof ending);
    exit(fflush(stdout) != 0);
}

static double board_microseconds(void)
{
#ifdef _WIN32
    int64_t ticks, ticks_per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks * 1e6 / (double)ticks_per_second;
#else
    static time_t first_second;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    first_second = first_second ? first_second : now.tv_sec;
    return (double)(now.tv_sec - first_second) * 1e6 + (double)now.tv_nsec / 1e3;
#endif
}

static double board_time_run(void)
{
    double start = board_microseconds();
    int status = BOARD_RUN(board_blocks, board_shapes);
    double time = board_microseconds() - start;
    if (BOARD_FAILED_CHECK(board_blocks[BOARD_ARENA]))
        board_finish(BOARD_FAILED_CHECK(board_blocks[BOARD_ARENA]));
    if (status)
        board_require(0, BOARD_FAILURE(board_blocks[BOARD_ARENA]));
    return time;
}

#ifdef BOARD_PROFILE
static int board_clocking;
static double board_spent[1 + BOARD_LAYERS];

static void board_clock_layer(int layer, double sign)
{
    if (board_clocking)
        board_spent[1 + layer] += sign * board_microseconds();
}

/* Every repeat starts from the state that the last run had, or a cache would fill up. */
static void *board_earlier_state;

static void board_save_state(void)
{
    board_earlier_state = malloc(board_bytes[BOARD_STATE] + 1);
    board_require(board_earlier_state != NULL, "out of memory");
    memcpy(board_earlier_state, board_blocks[BOARD_STATE], board_bytes[BOARD_STATE]);
}

static double board_repeat_run(void)
{
    if (!BOARD_KEEPS_STATE)
        memcpy(board_blocks[BOARD_STATE], board_earlier_state, board_bytes[BOARD_STATE]);
    return board_time_run();
}

/* The time for which this thread has had a processor. It takes part in every layer. */
static double board_own_microseconds(void)
{
#ifdef _WIN32
    int64_t start, end, in_kernel, in_user;
    GetThreadTimes(GetCurrentThread(), &start, &end, &in_kernel, &in_user);
    return (double)(in_kernel + in_user) / 10;
#else
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
#endif
}

/* Keeps the least of each time, which other work on the machine disturbs least. The whole is
 * timed apart from the layers, so that it does not include reading the clock. */
static void board_profile(void)
{
    static double least[1 + BOARD_LAYERS];
    double start = board_microseconds(), own_start = board_own_microseconds(),
           deadline = start + 3e5;
    for (long repeat = 0; repeat < 3 || board_microseconds() < deadline; repeat++) {
        memset(board_spent, 0, sizeof board_spent);
        board_spent[0] = board_repeat_run();
        board_clocking = 1;
        board_repeat_run();
        board_clocking = 0;
        for (int i = 0; i <= BOARD_LAYERS; i++)
            least[i] = repeat && least[i] < board_spent[i] ? least[i] : board_spent[i];
    }
    double busy = 1 - (board_own_microseconds() - own_start) / (board_microseconds() - start);
    board_write(least, sizeof least);
    board_write(&busy, sizeof busy);
}
#endif

/* The pattern is a NaN as a float, and far from zero as an integer. */
static void board_fill_with_junk(unsigned char *block, size_t bytes)
{
    static const unsigned char junk[] = {0xa5, 0x5a, 0xc3, 0x7f};
    memcpy(block, junk, bytes < sizeof junk ? bytes : sizeof junk);
    for (size_t done = sizeof junk; done < bytes; done *= 2)
        memcpy(block + done, block, done < bytes - done ? done : bytes - done);
}

static void board_read(void *data, size_t bytes)
{
    board_require(fread(data, 1, bytes, stdin) == bytes, "cannot read the inputs");
}

/* Blocks have their exact size, so that a sanitizer sees any overrun. */
static void board_allocate(int block, size_t bytes)
{
#ifdef _WIN32
    _aligned_free(board_blocks[block]);
    board_blocks[block] = _aligned_malloc(bytes ? bytes : 1, BOARD_ALIGN);
    board_require(board_blocks[block] != NULL, "out of memory");
#else
    free(board_blocks[block]);
    board_require(!posix_memalign(&board_blocks[block], BOARD_ALIGN, bytes ? bytes : 1),
                  "out of memory");
#endif
}

static void board_read_inputs(void)
{
    const int32_t *sizes = board_shapes;
    board_read(board_shapes, BOARD_INPUT_AXES * sizeof *board_shapes);
    for (int i = 0; i < BOARD_INPUTS; i++) {
        size_t bytes = board_tensor_bytes(i, &sizes);
        if (BOARD_TAKES_SHAPES)
            board_allocate(i, bytes);
        board_read(board_blocks[i], bytes);
    }
}

static void board_write_outputs(void)
{
    const int32_t *sizes = board_shapes + BOARD_INPUT_AXES;
    board_write(sizes, BOARD_OUTPUT_AXES * sizeof *sizes);
    for (int i = BOARD_INPUTS; i < BOARD_STATE; i++)
        board_write(board_blocks[i], board_tensor_bytes(i, &sizes));
}

/* Whatever the model may not rely on starts as junk. */
static void board_prepare_run(int resets)
{
    board_read_inputs();
    for (int i = BOARD_INPUTS; i < BOARD_BLOCKS; i++)
        if (i != BOARD_STATE || resets)
            board_fill_with_junk(board_blocks[i], board_bytes[i]);
    if (resets)
        BOARD_RESET(board_blocks[BOARD_STATE]);
    memset(board_sizes, 0, sizeof board_sizes);
}

int main(int count, char **words)
{
    long runs = count > 1 ? strtol(words[1], NULL, 10) : 1;
    long in_sequence = count > 2 ? strtol(words[2], NULL, 10) : 0;
    double mean = 0;
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    for (int i = 0; i < BOARD_BLOCKS; i++)
        board_allocate(i, board_bytes[i]);
    if (BOARD_KEEPS_STATE)
        board_read(board_blocks[BOARD_STATE], board_bytes[BOARD_STATE]);
    for (; board_runs_done < runs; board_runs_done++) {
        board_prepare_run(!BOARD_KEEPS_STATE && !(in_sequence && board_runs_done));
#ifdef BOARD_PROFILE
        if (board_runs_done == runs - 1)
            board_save_state();
#endif
        mean += board_time_run() / (double)runs;
        board_write_outputs();
    }
    if (BOARD_KEEPS_STATE)
        board_write(board_blocks[BOARD_STATE], board_bytes[BOARD_STATE]);
#ifdef BOARD_PROFILE
    (void)mean;
    board_profile();
#else
    board_write(&mean, sizeof mean);
#endif
    board_finish(0);
}
