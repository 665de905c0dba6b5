/* Firmware that classifies the pictures that train.py held out. */
#include "board.h"
#include "digits.h"

typedef struct {
    uint8_t label, sixteenths[DIGITS_INPUT_0_COUNT];
} Picture;

static const Picture pictures[] = {
#include "pictures.inc"
};

static _Alignas(DIGITS_ARENA_ALIGN) unsigned char arena[DIGITS_ARENA_BYTES];

static const int8_t *classify(const Picture *picture)
{
    int8_t *input = digits_input_0(arena), *scores = digits_output_0(arena);
    for (int i = 0; i < DIGITS_INPUT_0_COUNT; i++) {
        float steps = (float)picture->sixteenths[i] / 16 / DIGITS_INPUT_0_SCALE;
        input[i] = (int8_t)((int)(steps + 0.5F) + DIGITS_INPUT_0_ZERO_POINT);
    }
    digits_run(arena, input, scores);
    return scores;
}

/* Each score is a probability in 256ths, as two hexadecimal digits. */
static void log_result(int label, const int8_t *scores)
{
    char line[] = "label ?, guess ?, scores ?? ?? ?? ?? ?? ?? ?? ?? ?? ??";
    int best = 0;
    for (int i = 0; i < DIGITS_OUTPUT_0_COUNT; i++) {
        int score = scores[i] - DIGITS_OUTPUT_0_ZERO_POINT;
        line[25 + 3 * i] = "0123456789abcdef"[score / 16];
        line[26 + 3 * i] = "0123456789abcdef"[score % 16];
        best = scores[i] > scores[best] ? i : best;
    }
    line[6] = (char)('0' + label);
    line[15] = (char)('0' + best);
    board_log(line);
}

int main(void)
{
    for (unsigned i = 0; i < sizeof pictures / sizeof pictures[0]; i++)
        log_result(pictures[i].label, classify(&pictures[i]));
    return 0;
}
