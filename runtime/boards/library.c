/* The entry points of a model that Ingot loads into its caller's process. They are the same for
 * every model, so that a caller need not know its name or the number of its tensors.
 *
 * "board-model.h" includes the model's code and defines the BOARD_ macros. */
#include <stddef.h>
#include <stdint.h>

/* A run that stops at a learned size stops at the last. */
static _Thread_local int64_t board_last_learned;
#define INGOT_SIZE_LEARNED(check, value) (board_last_learned = (value))

#include "board-model.h"

#ifdef _WIN32
#define BOARD_EXPORT __declspec(dllexport)
#else
#define BOARD_EXPORT __attribute__((visibility("default")))
#endif

enum { BOARD_STATE = BOARD_INPUTS + BOARD_OUTPUTS, BOARD_ARENA, BOARD_BLOCKS };

BOARD_EXPORT int board_entry(void *arena, void *state, void *const *tensors)
{
    void *blocks[BOARD_BLOCKS];
    for (int i = 0; i < BOARD_STATE; i++)
        blocks[i] = tensors[i];
    blocks[BOARD_STATE] = state;
    blocks[BOARD_ARENA] = arena;
    return BOARD_RUN(blocks, BOARD_TAKES_SHAPES ? tensors[BOARD_STATE] : 0);
}

BOARD_EXPORT void board_restart(void *state)
{
    BOARD_RESET(state);
}

BOARD_EXPORT const char *board_explain(const void *arena)
{
    return BOARD_FAILURE(arena);
}

BOARD_EXPORT const char *board_outgrown(const void *arena, int64_t *needed)
{
    *needed = board_last_learned;
    return BOARD_OUTGROWN(arena);
}

BOARD_EXPORT const struct {
    size_t (*save)(const void *state, void *saved);
    int (*restore)(void *state, const void *saved, size_t bytes);
    int32_t (*length)(const void *state);
    int (*truncate)(void *state, int32_t length);
} board_state_functions = {BOARD_STATE_FUNCTIONS};

/* Each named entry gets the same functions, with its prefix at the end of their names. */
#define BOARD_DEFINE_ENTRY(prefix, ...)                                                   \
    BOARD_EXPORT int board_entry_##prefix(void *arena, void *state, void *const *tensors) \
    {                                                                                     \
        (void)state;                                                                      \
        return prefix##_run(__VA_ARGS__);                                                 \
    }                                                                                     \
    BOARD_EXPORT const char *board_explain_##prefix(const void *arena)                    \
    {                                                                                     \
        return prefix##_failure(arena);                                                   \
    }                                                                                     \
    BOARD_EXPORT const char *board_outgrown_##prefix(const void *arena, int64_t *needed)  \
    {                                                                                     \
        *needed = board_last_learned;                                                     \
        return board_failed_size_##prefix(arena);                                         \
    }

BOARD_ENTRIES(BOARD_DEFINE_ENTRY)
