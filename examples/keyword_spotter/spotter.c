/* Two models take turns in one arena:
 *
 *   the last 30 ms  ->  frontend  ->  40 features  ->  the last 49 of those  ->  keywords  ->
 * scores every 20 ms                                              every 100 ms
 */
#include "spotter.h"

#include <string.h>

#include "frontend.h"
#include "keywords.h"

enum { FRAME_SAMPLES = FRONTEND_INPUT_0_COUNT, KEPT_SAMPLES = FRAME_SAMPLES - HOP_SAMPLES };
enum { FEATURES = FRONTEND_OUTPUT_0_COUNT, KEPT_FEATURES = KEYWORDS_INPUT_0_COUNT - FEATURES };
enum { CLASSES = KEYWORDS_OUTPUT_0_COUNT, HOPS_PER_GUESS = 5 };

/* A word counts once this many guesses in a row give it a mean of THRESHOLD, in 256ths. It then
 * stays in the model's view for over a second, in which it must not count again. */
enum { AVERAGED_GUESSES = 3, THRESHOLD = 200, DEAF_GUESSES = 15 };
/* After a reset, the view has to fill and the front end to learn the noise. */
enum { FIRST_DEAF_GUESSES = 10 };

/* The first two classes are silence and any other word. */
static const char *const words[CLASSES] = {NULL, NULL, "yes", "no"};

static union {
    _Alignas(FRONTEND_ARENA_ALIGN) unsigned char frontend[FRONTEND_ARENA_BYTES];
    _Alignas(KEYWORDS_ARENA_ALIGN) unsigned char keywords[KEYWORDS_ARENA_BYTES];
} arena;

static struct {
    _Alignas(FRONTEND_ARENA_ALIGN) unsigned char noise[FRONTEND_STATE_BYTES];
    int16_t samples[KEPT_SAMPLES];
    _Alignas(4) int8_t features[KEYWORDS_INPUT_0_COUNT];
    uint8_t guesses[AVERAGED_GUESSES][CLASSES];
    int hops, deaf_guesses;
} stream;

void spotter_reset(void)
{
    memset(&stream, 0, sizeof stream);
    memset(stream.features, KEYWORDS_INPUT_0_ZERO_POINT, sizeof stream.features);
    stream.deaf_guesses = FIRST_DEAF_GUESSES;
    frontend_reset(stream.noise);
}

/* Neither model has an index or a size that could fail, so their runs always return 0. */
static void add_features(const int16_t hop[HOP_SAMPLES])
{
    int16_t *frame = frontend_input_0(&arena);
    memcpy(frame, stream.samples, sizeof stream.samples);
    memcpy(frame + KEPT_SAMPLES, hop, HOP_SAMPLES * sizeof *hop);
    memcpy(stream.samples, frame + HOP_SAMPLES, sizeof stream.samples);
    memmove(stream.features, stream.features + FEATURES, KEPT_FEATURES);
    frontend_run(&arena, stream.noise, frame, stream.features + KEPT_FEATURES);
}

static void add_guess(void)
{
    int8_t *scores = keywords_output_0(&arena);
    keywords_run(&arena, stream.features, scores);
    memmove(stream.guesses[1], stream.guesses[0], sizeof stream.guesses - CLASSES);
    for (int i = 0; i < CLASSES; i++)
        stream.guesses[0][i] = (uint8_t)(scores[i] - KEYWORDS_OUTPUT_0_ZERO_POINT);
}

static const char *likely_word(void)
{
    for (int i = 0; i < CLASSES; i++) {
        int total = 0;
        for (int guess = 0; guess < AVERAGED_GUESSES; guess++)
            total += stream.guesses[guess][i];
        if (total >= THRESHOLD * AVERAGED_GUESSES)
            return words[i];
    }
    return NULL;
}

const char *spotter_listen(const int16_t hop[HOP_SAMPLES])
{
    add_features(hop);
    stream.hops = (stream.hops + 1) % HOPS_PER_GUESS;
    if (stream.hops)
        return NULL;
    add_guess();
    if (stream.deaf_guesses) {
        stream.deaf_guesses--;
        return NULL;
    }
    const char *word = likely_word();
    stream.deaf_guesses = word ? DEAF_GUESSES : 0;
    return word;
}
