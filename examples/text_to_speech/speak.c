/* Speaks into a WAV file. Standard input is what phonemes.py prints: the sample rate and the
 * voice's three scales, then for each sentence a count and that many phoneme ids. */
#include <inttypes.h>
#include <sndfile.h>
#include <stdbool.h>
#include <stdio.h>

#include "voice.h"

/* The arena is scratch. The state holds the generator of the voice's noise. */
static _Alignas(VOICE_ARENA_ALIGN) unsigned char arena[VOICE_ARENA_BYTES];
static _Alignas(VOICE_ARENA_ALIGN) unsigned char state[VOICE_STATE_BYTES];

/* The _COUNT macros give the most that a run can take or give. */
static int64_t ids[VOICE_INPUT_0_COUNT];
static float samples[VOICE_OUTPUT_0_COUNT];

static bool fail(const char *why)
{
    fprintf(stderr, "speak: %s\n", why);
    return false;
}

static bool read_sentence(int64_t count)
{
    if (count < 1 || count > VOICE_INPUT_0_COUNT)
        return fail("a sentence is empty or too long; --dim phonemes=1..HIGH sets the bound");
    for (int64_t i = 0; i < count; i++)
        if (scanf("%" SCNd64, &ids[i]) != 1)
            return fail("a sentence has fewer ids than its count says");
    return true;
}

static bool speak_sentence(int64_t count, const float scales[3], SNDFILE *file)
{
    voice_shapes shapes = {.input_0 = {1, (int32_t)count}, .input_1 = {1}, .input_2 = {3}};
    if (voice_run(arena, state, &shapes, ids, &count, scales, samples) != 0)
        return fail(voice_failure(arena));
    /* The run has filled in the shape of its output. */
    sf_count_t length = shapes.output_0[3];
    return sf_write_float(file, samples, length) == length || fail(sf_strerror(file));
}

static bool speak_all(const float scales[3], SNDFILE *file)
{
    int64_t count = 0;
    voice_reset(state);
    while (scanf("%" SCNd64, &count) == 1)
        if (!read_sentence(count) || !speak_sentence(count, scales, file))
            return false;
    return feof(stdin) || fail("the input has something other than numbers");
}

int main(int argc, char **argv)
{
    SF_INFO format = {.channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    float scales[3];
    if (argc != 2 ||
        scanf("%d %f %f %f", &format.samplerate, &scales[0], &scales[1], &scales[2]) != 4) {
        fputs("usage: python phonemes.py VOICE.json TEXT | speak OUT.wav\n", stderr);
        return 2;
    }
    SNDFILE *file = sf_open(argv[1], SFM_WRITE, &format);
    if (!file) {
        fprintf(stderr, "speak: %s: %s\n", argv[1], sf_strerror(NULL));
        return 1;
    }
    bool spoken = speak_all(scales, file);
    return sf_close(file) == 0 && spoken ? 0 : 1;
}
