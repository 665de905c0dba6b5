/* Classifies a plain PGM image from standard input, with the code that Ingot generates. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "classifier.h"

/* PyTorch's order of axes stays: batch, channel, row, column. */
enum { ROWS = CLASSIFIER_INPUT_0_DIM_2, COLUMNS = CLASSIFIER_INPUT_0_DIM_3 };

static _Alignas(CLASSIFIER_ARENA_ALIGN) unsigned char arena[CLASSIFIER_ARENA_BYTES];

/* Negative at the end of the input. */
static long read_number(void)
{
    char word[16];
    return scanf("%15s", word) == 1 ? strtol(word, NULL, 10) : -1;
}

static int read_image(float *image)
{
    char magic[3];
    if (scanf("%2s", magic) != 1 || strcmp(magic, "P2") != 0 || read_number() != COLUMNS ||
        read_number() != ROWS)
        return 0;
    long white = read_number(), pixel = 0;
    for (int i = 0; i < ROWS * COLUMNS && white > 0 && pixel >= 0; i++) {
        pixel = read_number();
        image[i] = (float)pixel / (float)white;
    }
    return white > 0 && pixel >= 0;
}

int main(void)
{
    /* The slots in the arena spare two buffers and two copies. */
    float *image = classifier_input_0(arena), *logits = classifier_output_0(arena);
    if (!read_image(image)) {
        (void)fprintf(stderr, "give a plain PGM image of %dx%d, without comments\n", COLUMNS, ROWS);
        return 2;
    }
    classifier_run(arena, image, logits);

    int best = 0;
    for (int i = 1; i < CLASSIFIER_OUTPUT_0_COUNT; i++)
        best = logits[i] > logits[best] ? i : best;
    float total = 0;
    for (int i = 0; i < CLASSIFIER_OUTPUT_0_COUNT; i++)
        total += expf(logits[i] - logits[best]);
    printf("digit %d, with probability %.4f\n", best, 1 / total);
    return 0;
}
