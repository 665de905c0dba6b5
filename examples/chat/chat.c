/* Chats with a language model that Ingot has compiled. Each line of input is a question. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "model.h"
#include "template.h"
#include "tokenizer.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    CAPACITY = MODEL_STATE_CAPACITY,
    PIECE = MODEL_INPUT_0_COUNT, /* the most tokens in one run */
    VOCABULARY = MODEL_OUTPUT_0_COUNT,
    OPENING = COUNT(template_opening),
};

/* A token that is less likely than this, beside the likeliest, is never drawn. */
static const double least_share = 0.05;

_Static_assert(MODEL_OUTPUT_0_DIM_1 == 1, "compile the model with --last logits");
_Static_assert(OPENING < CAPACITY, "the system prompt is longer than the cache");

static _Alignas(MODEL_ARENA_ALIGN) unsigned char arena[MODEL_ARENA_BYTES];
static _Alignas(MODEL_ARENA_ALIGN) unsigned char state[MODEL_STATE_BYTES];
static int64_t mask[CAPACITY];
static float logits[VOCABULARY];

/* The conversation so far. The model's cache holds the first model_state_length of its tokens. */
static int64_t tokens[2 * CAPACITY + COUNT(template_between)];
static int turns[CAPACITY + 1]; /* where each question starts */
static int length, turn_count;

typedef struct {
    double temperature;
    long seed, most_tokens;
} Options;

static void append(const int64_t *more, int count)
{
    memcpy(tokens + length, more, (size_t)count * sizeof *more);
    length += count;
}

/* Whether a turn this long can go on, if all others are forgotten. */
static bool has_room(ptrdiff_t turn_length)
{
    return OPENING + turn_length < CAPACITY;
}

/* Drops the oldest turns. The rest is read again, so half the cache is freed at once. */
static void forget(void)
{
    int kept = 0;
    while (kept < turn_count - 1 && OPENING + length - turns[kept] > CAPACITY / 2)
        kept++;
    int dropped = turns[kept] - OPENING;
    length -= dropped;
    memmove(tokens + OPENING, tokens + turns[kept], (size_t)(length - OPENING) * sizeof *tokens);
    turn_count -= kept;
    for (int i = 0; i < turn_count; i++)
        turns[i] = turns[kept + i] - dropped;
    model_truncate(state, OPENING);
}

static void find_next_logits(void)
{
    if (length > CAPACITY)
        forget();
    for (int start = model_state_length(state); start < length; start += PIECE) {
        int count = length - start < PIECE ? length - start : PIECE;
        int64_t positions[PIECE];
        for (int i = 0; i < count; i++) {
            positions[i] = start + i;
            mask[start + i] = 1;
        }
        model_shapes shapes = {
            .input_0 = {1, count}, .input_1 = {1, start + count}, .input_2 = {1, count}};
        if (model_run(arena, state, &shapes, tokens + start, mask, positions, logits) != 0) {
            fprintf(stderr, "chat: %s\n", model_failure(arena));
            exit(1);
        }
    }
}

/* Each token takes the place of the choice so far with its share of the total so far. */
static int choose(double temperature)
{
    int best = 0;
    for (int token = 1; token < VOCABULARY; token++)
        best = logits[token] > logits[best] ? token : best;
    int chosen = best;
    double total = 0, least_logit = logits[best] + temperature * log(least_share);
    for (int token = 0; temperature > 0 && token < VOCABULARY; token++) {
        if (logits[token] < least_logit)
            continue;
        double share = exp((logits[token] - logits[best]) / temperature);
        total += share;
        chosen = drand48() * total < share ? token : chosen;
    }
    return chosen;
}

static bool ends_answer(int64_t token)
{
    for (int i = 0; i < COUNT(template_ends); i++)
        if (token == template_ends[i])
            return true;
    return false;
}

static bool ask(const Tokenizer *tokenizer, const char *line, size_t size)
{
    static int64_t question[CAPACITY];
    ptrdiff_t count = tokenizer_encode(tokenizer, line, size, question, CAPACITY);
    if (count <= 0)
        return false;
    if (!has_room(count + COUNT(template_closing))) {
        fputs("chat: the question is too long for the cache\n", stderr);
        return false;
    }
    append(template_between, turn_count ? COUNT(template_between) : 0);
    turns[turn_count++] = length;
    append(question, (int)count);
    append(template_closing, COUNT(template_closing));
    return true;
}

static void answer(Tokenizer *tokenizer, const Options *options)
{
    tokenizer_restart(tokenizer);
    for (long i = 0; i < options->most_tokens; i++) {
        if (!has_room(length - turns[turn_count - 1])) {
            fputs("\nchat: the answer fills the cache", stderr);
            break;
        }
        find_next_logits();
        int64_t token = choose(options->temperature);
        if (ends_answer(token))
            break;
        append(&token, 1);
        size_t size;
        const char *text = tokenizer_step(tokenizer, (uint32_t)token, &size);
        fwrite(text, 1, size, stdout);
    }
    putchar('\n');
}

static bool read_options(int argc, char **argv, Options *options)
{
    for (int letter; (letter = getopt(argc, argv, "t:s:n:")) != -1;) {
        char *end = NULL;
        if (letter == 't')
            options->temperature = strtod(optarg, &end);
        else if (letter == 's' || letter == 'n')
            *(letter == 's' ? &options->seed : &options->most_tokens) = strtol(optarg, &end, 10);
        if (!end || end == optarg || *end)
            return false;
    }
    return optind == argc - 1 && options->most_tokens > 0;
}

int main(int argc, char **argv)
{
    Options options = {.seed = time(NULL), .most_tokens = 512};
    if (!read_options(argc, argv, &options)) {
        fputs("usage: chat [-t TEMPERATURE] [-s SEED] [-n MOST_TOKENS] tokenizer.json\n", stderr);
        return 2;
    }
    Tokenizer *tokenizer = tokenizer_open(argv[optind]);
    if (!tokenizer)
        return 1;
    srand48(options.seed);
    setvbuf(stdout, NULL, _IONBF, 0);
    model_reset(state);
    append(template_opening, OPENING);
    const char *prompt = isatty(STDIN_FILENO) ? "> " : "";
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; fputs(prompt, stdout), (size = getline(&line, &room, stdin)) > 0;)
        if (ask(tokenizer, line, (size_t)size))
            answer(tokenizer, &options);
    free(line);
    return 0;
}
