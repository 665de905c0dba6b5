/* Stands for the header that src/host/board.c writes, so that a board can be linted. */
int model_run(void *arena, void *shapes, const void *input_0, void *output_0);
const char *model_failure(const void *arena);

#define BOARD_INPUTS 1
#define BOARD_OUTPUTS 1
#define BOARD_LAYERS 1
#define BOARD_ALIGN 16
#define BOARD_BYTES 4, 4, 0, 16
#define BOARD_KEEPS_STATE 0
#define BOARD_SLOTS(arena) (arena), (arena)
#define BOARD_RESET(state) (void)(state)
#define BOARD_FAILED_CHECK(arena) (*(const int *)(arena))
#define BOARD_FAILURE model_failure
#define BOARD_ENTRIES(ENTRY)
#define BOARD_FORMS \
    {4, 1},         \
    {               \
        4, 1        \
    }
#define BOARD_INPUT_AXES 1
#define BOARD_OUTPUT_AXES 1
#define BOARD_SIZES 1
#define BOARD_TAKES_SHAPES 1
#define BOARD_STATE_FUNCTIONS 0, 0, 0, 0
#define BOARD_OUTGROWN model_failure
#define BOARD_RUN(blocks, shapes) model_run((blocks)[BOARD_ARENA], shapes, (blocks)[0], (blocks)[1])
