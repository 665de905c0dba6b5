/* Prints what is said in a sound file. */
#include <math.h>
#include <sndfile.h>
#include <stdbool.h>
#include <stdio.h>

#include "decoder.h"
#include "encoder.h"
#include "log_mel.h"
#include "vocabulary.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

_Static_assert(ENCODER_INPUT_0_COUNT == MEL_BANDS * MEL_FRAMES, "the model has other mel bands");

/* The text follows four tokens: the start, the language, the task and "no timestamps". */
enum { PROMPT_LENGTH = 4, MOST_CHANNELS = 8 };

/* An arena holds nothing between runs, so the models share one. The state has the caches. */
static union {
    _Alignas(ENCODER_ARENA_ALIGN) unsigned char encoder[ENCODER_ARENA_BYTES];
    _Alignas(DECODER_ARENA_ALIGN) unsigned char decoder[DECODER_ARENA_BYTES];
} arena;
static _Alignas(DECODER_ARENA_ALIGN) unsigned char state[DECODER_STATE_BYTES];

static float clip[CLIP_SAMPLES];
static float features[MEL_BANDS][MEL_FRAMES];
static float encoded[ENCODER_OUTPUT_0_COUNT];
static float logits[DECODER_OUTPUT_0_COUNT];

static bool fail(const char *why)
{
    fprintf(stderr, "transcribe: %s\n", why);
    return false;
}

/* Fills `clip` with the mean of the channels. */
static bool read_samples(SNDFILE *file, const SF_INFO *format)
{
    float channels[MOST_CHANNELS];
    if (format->samplerate != SAMPLE_RATE || format->channels > MOST_CHANNELS)
        return fail("convert the clip to 16 kHz first: sox IN.wav -r 16000 -c 1 OUT.wav");
    for (int i = 0; sf_readf_float(file, channels, 1) == 1; i++) {
        if (i == CLIP_SAMPLES)
            return fail("the clip is longer than the 30 seconds that Whisper takes");
        for (int channel = 0; channel < format->channels; channel++)
            clip[i] += channels[channel] / (float)format->channels;
    }
    return sf_error(file) == 0 || fail(sf_strerror(file));
}

static bool read_clip(const char *path)
{
    SF_INFO format = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &format);
    if (!file)
        return fail(sf_strerror(NULL));
    bool whole = read_samples(file, &format);
    sf_close(file);
    return whole;
}

static bool encode(void)
{
    log_mel(clip, features);
    return encoder_run(&arena, (const float *)features, encoded) == 0 ||
           fail(encoder_failure(&arena));
}

static int likeliest(int first, int last)
{
    int best = first;
    for (int token = first; token <= last; token++)
        best = logits[token] > logits[best] ? token : best;
    return best;
}

static void suppress(const int *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        logits[tokens[i]] = -INFINITY;
}

/* The token that follows `length` others. Whisper never writes some symbols, nor an empty text. */
static int choose(int length)
{
    if (length == 1)
        return likeliest(TOKEN_FIRST_LANGUAGE, TOKEN_LAST_LANGUAGE);
    if (length < PROMPT_LENGTH)
        return length == 2 ? TOKEN_TRANSCRIBE : TOKEN_NO_TIMESTAMPS;
    if (length == PROMPT_LENGTH)
        suppress(begin_suppress_tokens, COUNT(begin_suppress_tokens));
    suppress(suppress_tokens, COUNT(suppress_tokens));
    return likeliest(0, TOKEN_END);
}

static bool decode(void)
{
    int64_t token = TOKEN_START;
    decoder_reset(state);
    while (token != TOKEN_END) {
        if (decoder_state_length(state) == DECODER_STATE_CAPACITY)
            return fail("the text has not ended, and the decoder's cache is full");
        /* Only the first step reads `encoded`. */
        uint8_t use_cache = decoder_state_length(state) > 0;
        if (decoder_run(&arena, state, &token, encoded, &use_cache, logits) != 0)
            return fail(decoder_failure(&arena));
        int length = decoder_state_length(state);
        token = choose(length);
        if (token < TOKEN_END) {
            const char *text = token_text[token];
            fputs(length == PROMPT_LENGTH && *text == ' ' ? text + 1 : text, stdout);
        }
    }
    putchar('\n');
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: transcribe CLIP.wav\n", stderr);
        return 2;
    }
    return read_clip(argv[1]) && encode() && decode() ? 0 : 1;
}
