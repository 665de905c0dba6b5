/* Prints the keys that it hears on standard input: 16-bit samples, 8,000 a second. */
#include <stdio.h>

#include "keypad.h"

static const char keys[] = "123A456B789C*0#D";
static const float pressed = 0.15F;

/* The arena is scratch, which other models may use between two calls. The state must stay. */
static _Alignas(KEYPAD_ARENA_ALIGN) unsigned char arena[KEYPAD_ARENA_BYTES];
static _Alignas(KEYPAD_ARENA_ALIGN) unsigned char state[KEYPAD_STATE_BYTES];

int main(void)
{
    int16_t samples[KEYPAD_INPUT_0_COUNT];
    float sound[KEYPAD_INPUT_0_COUNT], scores[KEYPAD_OUTPUT_0_COUNT];
    int held = -1;
    keypad_reset(state);
    while (fread(samples, sizeof samples, 1, stdin) == 1) {
        for (int i = 0; i < KEYPAD_INPUT_0_COUNT; i++)
            sound[i] = (float)samples[i] / 32768;
        keypad_run(arena, state, sound, scores);
        int key = -1;
        for (int i = 0; i < KEYPAD_OUTPUT_0_COUNT; i++)
            key = scores[i] > pressed ? i : key;
        if (key >= 0 && key != held)
            putchar(keys[key]);
        held = key;
    }
    putchar('\n');
    return 0;
}
