/* Classifies one handwritten digit with the code that Ingot generates. `make demo` does this:
 *
 *   ingot compile examples/digits/int8/model.tflite --name digits --target c -o out
 *   cc -O2 -fno-strict-aliasing -I out examples/digits/classify.c out/digits.c -o classify
 *   ./classify examples/digits/int8/input_0.npy
 */
#include <stdio.h>
#include <time.h>

#include "digits.h"

enum { SIDE = 8, REPEATS = 2000 };

/* All the memory that the model writes. */
static _Alignas(DIGITS_ARENA_ALIGN) unsigned char arena[DIGITS_ARENA_BYTES];

/* The elements of a .npy file are its last bytes. */
static int read_image(const char *path, int8_t *image)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return 0;
    int whole = fseek(file, -DIGITS_INPUT_0_COUNT, SEEK_END) == 0 &&
                fread(image, 1, DIGITS_INPUT_0_COUNT, file) == DIGITS_INPUT_0_COUNT;
    return fclose(file) == 0 && whole;
}

static void draw(const int8_t *image)
{
    static const char shades[] = " .:+*#%@";
    for (int i = 0; i < DIGITS_INPUT_0_COUNT; i++) {
        char shade = shades[(image[i] - INT8_MIN) / 32];
        printf("%s%c%c", i % SIDE ? "" : "\n    ", shade, shade);
    }
    printf("\n\n");
}

int main(int count, char **words)
{
    int8_t image[DIGITS_INPUT_0_COUNT], scores[DIGITS_OUTPUT_0_COUNT];
    if (count != 2 || !read_image(words[1], image)) {
        (void)fputs("usage: classify IMAGE.npy, an 8x8 image of int8\n", stderr);
        return 2;
    }
    draw(image);

    clock_t start = clock();
    for (int i = 0; i < REPEATS; i++)
        digits_run(arena, image, scores);
    double microseconds = (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / REPEATS;

    int best = 0;
    for (int digit = 1; digit < DIGITS_OUTPUT_0_COUNT; digit++)
        best = scores[digit] > scores[best] ? digit : best;
    double confidence = DIGITS_OUTPUT_0_SCALE * (double)(scores[best] - DIGITS_OUTPUT_0_ZERO_POINT);
    printf("digit: %d (%.1f%% sure)\n", best, 100 * confidence);
    printf("RAM:   %zu bytes\n", sizeof arena);
    printf("time:  %.1f microseconds a run, as portable C\n", microseconds);
    return 0;
}
