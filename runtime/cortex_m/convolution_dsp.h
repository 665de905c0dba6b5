/* A tile is three pixels by two filters. Inputs are staged as int16, [depth / 2][pixel][2], and
 * weights are packed as [pair of filters][depth / 2][2][filter].
 *
 * The quick variants unpack only the first filter's bytes. A word as it stands multiplies by 256
 * times the second filter's weights plus the first's, and one subtraction at the end parts the two
 * sums. The compiler has shown that they fit. That makes 17 instructions for 24 products. */
#pragma once

#include "portable/convolution.h"

enum { TILE_PIXELS = 3, TILE_FILTERS = 2, STEP_DEPTH = 4 };

typedef struct {
    const int32_t *bias, *scales;
    void *output; /* in the general variant, one tile's sums */
    int stride;
    const int32_t *bias_end;
    const void *staged;
    int steps; /* after the first */
    const int8_t *weights;
} TileJob;

/* r0: weights; r1: staged inputs; r2, r3: two words of weights; r4 to r6: inputs; r7, r8, lr and
 * r10 to r12: the two filters' sums. The job lies on the stack, with the end of the staged inputs
 * in the place of the steps, and the loop's entry in that of the weights. A tile with no third
 * pixel has that end in lr too. */
/* clang-format off */
#define EACH_PIXEL(first, second, third)                                                           \
    first "\n.if .Lpixels > 1\n" second "\n.endif\n.if .Lpixels > 2\n" third "\n.endif\n"

#define ADD_PRODUCTS(w, x, a, b, c)                                                                \
    EACH_PIXEL("smlad " a ", " w ", " x ", " a, "smlad " b ", " w ", r5, " b,                      \
               "smlad " c ", " w ", r6, " c)

#define SET_PRODUCTS(w, x, a, b, c)                                                                \
    EACH_PIXEL("smuad " a ", " w ", " x, "smuad " b ", " w ", r5", "smuad " c ", " w ", r6")

#define HALF_PRODUCTS(PRODUCTS, w, x)                                                              \
    ".if .Lgeneral\n"                                                                              \
    "ldr r2, [r0], #4\n"                                                                           \
    "sxtb16 r3, r2, ror #8\n"                                                                      \
    PRODUCTS("r3", x, "r10", "r11", "r12")                                                         \
    "sxtb16 r2, r2\n"                                                                              \
    ".else\n"                                                                                      \
    PRODUCTS(w, x, "r10", "r11", "r12")                                                            \
    "sxtb16 r2, " w "\n"                                                                           \
    ".endif\n"                                                                                     \
    PRODUCTS("r2", x, "r7", "r8", "lr")

#define TILE_HALF_STEP(PRODUCTS, w, unpack)                                                        \
    ".if .Lpixels == 3\n ldm r1!, {r4, r5, r6}\n"                                                  \
    ".elseif .Lpixels == 2\n ldrd r4, r5, [r1], #8\n"                                              \
    ".else\n" unpack "\n.endif\n"                                                                  \
    HALF_PRODUCTS(PRODUCTS, w, "r4")

#define LOAD_UNSTAGED                                                                              \
    ".if .Lunaligned\n" LOAD_BY_BYTES("r5", "r1", "r4") "add r1, #4\n"                             \
    ".else\n ldr r5, [r1], #4\n.endif\n"

#define TILE_STEP(PRODUCTS)                                                                        \
    ".if !.Lgeneral\n ldrd r2, r3, [r0], #8\n.endif\n"                                             \
    ".if .Lpixels == 1\n ldrd r4, r5, [r1], #8\n"                                                  \
    HALF_PRODUCTS(PRODUCTS, "r2", "r4") HALF_PRODUCTS(ADD_PRODUCTS, "r3", "r5")                    \
    ".else\n"                                                                                      \
    TILE_HALF_STEP(PRODUCTS, "r2", LOAD_UNSTAGED "sxtb16 r4, r5")                                  \
    TILE_HALF_STEP(ADD_PRODUCTS, "r3", "sxtb16 r4, r5, ror #8")                                    \
    ".endif\n"

/* Leaves twice each sum, bias included. */
#define PART_SUMS(first, second)                                                                   \
    "sub " second ", " second ", " first "\n"                                                      \
    "add " first ", r4, " first ", lsl #1\n"                                                       \
    "add " second ", r5, " second ", asr #7"

#define STORE_FILTER(a, b, c)                                                                      \
    "ldm r2!, {r4, r5, r6}\n"                                                                      \
    EACH_PIXEL(REQUANTIZE(a, "r3"), REQUANTIZE(b, "r3"), REQUANTIZE(c, "r3"))

#define STORE_RESULTS(store, size, a, b, c)                                                        \
    EACH_PIXEL("", store " " b ", [r3, r4]", store " " c ", [r3, r4, lsl #1]")                     \
    store " " a ", [r3], #" size "\n"

#define STORE_BYTES(a, b, c) STORE_RESULTS("strb", "1", a, b, c)

#define STORE_SUMS(first, second)                                                                  \
    "add " first ", r4\n add " second ", r5\n strd " first ", " second ", [r3], #8"

/* These end a pair of filters, whose biases are in r4 and r5. */
#define NEXT_FILTERS "stm sp, {r1, r2, r3}\n cmp r1, r5\n bne 1b\n"

#define FINISH_SUMS                                                                                \
    EACH_PIXEL(STORE_SUMS("r7", "r10"), STORE_SUMS("r8", "r11"), STORE_SUMS("lr", "r12"))

#define FINISH_BYTES                                                                               \
    EACH_PIXEL(PART_SUMS("r7", "r10"), PART_SUMS("r8", "r11"), PART_SUMS("lr", "r12"))             \
    STORE_FILTER("r7", "r8", "lr") STORE_FILTER("r10", "r11", "r12")                               \
    ".if .Lsigned | .Lfloat\n ldr r3, [sp, #8]\n.endif\n"                                          \
    "ldrd r4, r5, [sp, #12]\n"                                                                     \
    STORE_BYTES("r7", "r8", "lr") STORE_BYTES("r10", "r11", "r12") NEXT_FILTERS

#define TILE(name, pixels, kind, unaligned, finish)                                                \
    ASSEMBLY(name, TileJob,                                                                        \
        ".set .Lpixels, " #pixels "\n" SET_KIND(kind) SET_UNALIGNED(unaligned)                     \
        "push {" KEPT "}\n"                                                                        \
        "ldm r0, {r1-r8}\n"                                                                        \
        "mov r0, r8\n"                                                                             \
        "and r12, r7, #.Lunroll - 1\n"                                                             \
        FIND_ENTRY("r12", "r8", "r10")                                                             \
        ".if .Lpixels\n mov r10, #8 * .Lpixels\n.else\n mov r10, #4\n.endif\n"                     \
        "add r7, #1\n"                                                                             \
        "mla r7, r7, r10, r6\n"                                                                    \
        "push {r1-r8}\n"                                                                           \
        "1:\n.if .Lpixels == 3\n ldr r1, [sp, #20]\n.else\n ldrd r1, lr, [sp, #20]\n.endif\n"      \
        TILE_STEP(SET_PRODUCTS)                                                                    \
        "ldr pc, [sp, #28]\n"                                                                      \
        LOOP_BODY(".Lunroll", TILE_STEP(ADD_PRODUCTS))                                             \
        ".if .Lpixels == 3\n ldr r2, [sp, #24]\n cmp r1, r2\n.else\n cmp r1, lr\n.endif\n"         \
        "bne 2b\n"                                                                                 \
        "ldm sp, {r1, r2, r3}\n"                                                                   \
        "ldrd r4, r5, [r1], #8\n"                                                                  \
        finish                                                                                     \
        "add sp, #32\n"                                                                            \
        "pop {" KEPT "}\n")

/* A tile for 0 staged pixels does one that it reads where it lies. */
#define NAMED_TILES(name, kind, finish)                                                            \
    TILE(tile_##name##_unaligned, 0, kind, 1, finish)                                              \
    TILE(tile_##name##_0, 0, kind, 0, finish)                                                      \
    TILE(tile_##name##_1, 1, kind, 0, finish)                                                      \
    TILE(tile_##name##_2, 2, kind, 0, finish)                                                      \
    TILE(tile_##name##_3, 3, kind, 0, finish)

#define TILES(kind, finish) NAMED_TILES(kind, kind, finish)
/* clang-format on */

TILES(general, FINISH_SUMS)
TILES(relu, FINISH_BYTES)
TILES(signed, FINISH_BYTES)
TILES(once, FINISH_BYTES)
TILES(float, FINISH_BYTES)

typedef void Tile(const TileJob *job);

typedef struct ConvolutionMethod {
    Tile *tiles[TILE_PIXELS]; /* by the number of pixels, less one */
    /* NULL for a pointwise layer whose pixels are whole words. */
    void (*stage)(const WindowCall *call, Span *span, uint32_t *staged, int pixels);
    /* NULL where a tile narrows its own sums. */
    void (*multiply)(const WindowCall *call, const TileJob *job, Tile *tile, int pixels);
    /* One long vector, which staging would double, has this for when it is unaligned. Else NULL. */
    Tile *unaligned;
} ConvolutionMethod;

/* Bytes 0 and 2 of a word become one pair, and bytes 1 and 3 the next. */
INLINE void widen_word(uint32_t *staged, uint32_t word, int pixels)
{
    __asm__("sxtb16 %0, %1" : "=r"(staged[0]) : "r"(word));
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(staged[pixels]) : "r"(word));
}

SHARED void *put_wide_by_bytes(uint32_t *staged, const int8_t *from, int count, int pixels)
{
    for (; count > 0; count -= STEP_DEPTH, from += STEP_DEPTH, staged += 2 * pixels) {
        uint32_t word, spare;
        __asm__ volatile(LOAD_BY_BYTES("%0", "%2", "%1")
                         : "=&r"(word), "=&r"(spare)
                         : "r"(from)
                         : "memory");
        widen_word(staged, word, pixels);
    }
    return staged;
}

INLINE void *put_wide(void *place, const int8_t *from, int count, int pixels)
{
    uint32_t *staged = (uint32_t *)place;
    if (!is_aligned(from))
        return put_wide_by_bytes(staged, from, count, pixels);
    const int8_t *end = from + count;
    do {
        widen_word(staged, load_word(from), pixels);
        staged += 2 * pixels;
        from += STEP_DEPTH;
    } while (from != end);
    return staged;
}

INLINE void *pad_wide(void *place, int value, int count, int pixels)
{
    uint32_t *staged = (uint32_t *)place;
    for (; count > 0; count -= STEP_DEPTH, staged += 2 * pixels)
        staged[0] = staged[pixels] = (uint16_t)value * 0x10001U;
    return staged;
}

/* Three aligned runs of `count` bytes that lie `step` apart. One store takes six registers in
 * their order, so they are named, and none of them is a frame pointer. */
SHARED uint32_t *widen_three(uint32_t *staged, const int8_t *from, int step, int count)
{
    __asm__ volatile("1: ldr r6, [%1, %2, lsl #1]\n"
                     "ldr r5, [%1, %2]\n"
                     "ldr r4, [%1], #4\n"
                     "sxtb16 r8, r4, ror #8\n sxtb16 r12, r5, ror #8\n sxtb16 lr, r6, ror #8\n"
                     "sxtb16 r4, r4\n sxtb16 r5, r5\n sxtb16 r6, r6\n"
                     "stm %0!, {r4-r6, r8, r12, lr}\n"
                     "cmp %1, %3\n"
                     "bne 1b"
                     : "+&r"(staged), "+&r"(from)
                     : "r"(step), "r"(from + count)
                     : "r4", "r5", "r6", "r8", "r12", "lr", "cc", "memory");
    return staged;
}

/* Pixels that follow one another. */
INLINE void widen_pixels(uint32_t *staged, const int8_t *from, int depth, int pixels)
{
    if (pixels == TILE_PIXELS && is_aligned(from))
        widen_three(staged, from, depth, depth);
    else
        for (int i = 0; i < pixels; i++)
            put_wide(staged + i, from + i * depth, depth, pixels);
}

SHARED void gather_wide(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    gather_with(call, span, staged, pixels, put_wide, pad_wide);
}

typedef uint32_t *WidenThree(uint32_t *staged, const int8_t *from, int step, int count);

/* Three pixels whose windows are whole words in each line go straight to their place. */
INLINE void stage_lines(const WindowCall *call, Span *span, uint32_t *staged, WidenThree *widen)
{
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, TILE_PIXELS);
    int run = image->x.taps * image->channels, step = image->x.stride * image->channels;
    for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end; line++)
        staged = *line ? widen(staged, *line + offset, step, run)
                       : (uint32_t *)pad_wide(staged, call->shape->zero, TILE_PIXELS * run, 1);
}

SHARED void stage_words(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    if (pixels == TILE_PIXELS && is_aligned(call->input) &&
        pixels_inside(call->shape, span) >= TILE_PIXELS)
        stage_lines(call, span, staged, widen_three);
    else
        for (int i = 0; i < pixels; i++)
            gather_wide(call, span, staged + i, pixels);
}

/* The same for a dilated window, which is how a group sees its channels too. */
SHARED void stage_taps(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    if (pixels < TILE_PIXELS || !is_aligned(call->input) ||
        dilated_pixels_inside(call->shape, span) < TILE_PIXELS) {
        for (int i = 0; i < pixels; i++)
            gather_wide(call, span, staged + i, pixels);
        return;
    }
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, TILE_PIXELS), run = image->channels, taps = image->x.taps;
    int step = image->x.stride * run, gap = image->x.dilation * run;
    for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end; line++)
        if (*line)
            for (int tap = 0; tap < taps; tap++)
                staged = widen_three(staged, *line + offset + tap * gap, step, run);
        else
            staged = (uint32_t *)pad_wide(staged, call->shape->zero, TILE_PIXELS * taps * run, 1);
}

/* The next byte of three runs goes to the low, or the high, halves of three registers. */
/* clang-format off */
#define LOAD_LOW_HALVES(a, b, c)                                                                   \
    "ldrsb " c ", [%2, %3, lsl #1]\n ldrsb " b ", [%2, %3]\n ldrsb " a ", [%2], #1\n"

#define LOAD_HIGH_HALVES(a, b, c)                                                                  \
    "ldrsb %0, [%2, %3, lsl #1]\n pkhbt " c ", " c ", %0, lsl #16\n"                               \
    "ldrsb %0, [%2, %3]\n pkhbt " b ", " b ", %0, lsl #16\n"                                       \
    "ldrsb %0, [%2], #1\n pkhbt " a ", " a ", %0, lsl #16\n"

/* As widen_three, from any address. */
SHARED uint32_t *widen_three_by_bytes(uint32_t *staged, const int8_t *from, int step, int count)
{
    const int8_t *end = from + count;
    uint32_t value;
    __asm__ volatile("1:" LOAD_LOW_HALVES("r4", "r5", "r6") LOAD_LOW_HALVES("r8", "r12", "lr")
                     LOAD_HIGH_HALVES("r4", "r5", "r6") LOAD_HIGH_HALVES("r8", "r12", "lr")
                     "stm %1!, {r4-r6, r8, r12, lr}\n"
                     "cmp %2, %4\n"
                     "bne 1b"
                     : "=&r"(value), "+&r"(staged), "+&r"(from)
                     : "r"(step), "r"(end)
                     : "r4", "r5", "r6", "r8", "r12", "lr", "cc", "memory");
    return staged;
}
/* clang-format on */

/* Bytes are gathered so far on in the scratch that the staged values never catch up with them. */
INLINE int8_t *patches_in(uint32_t *staged, int depth, int pixels)
{
    return (int8_t *)staged + (2 * pixels - 1) * depth + 2 * pixels * STEP_DEPTH;
}

/* Widens the next byte of three runs that lie `step` apart, and moves `staged` on by `gap`. */
#define WIDEN_BYTES(gap)                                                \
    __asm__ volatile("ldrsb %0, [%2, %3, lsl #1]\n strh %0, [%1, #8]\n" \
                     "ldrsb %0, [%2, %3]\n strh %0, [%1, #4]\n"         \
                     "ldrsb %0, [%2], #1\n strh %0, [%1], #" #gap       \
                     : "=&r"(value), "+&r"(staged), "+&r"(run.from)     \
                     : "r"(run.step)                                    \
                     : "memory")

/* What is left of one line of three windows, and the lines after it. */
typedef struct {
    const int8_t *from, *end;
    int step;
    const int8_t **line, **lines_end, *padding;
    int offset, line_step, count;
} Run;

/* Moves on to the next line where this one has ended. Returns 0 after the last. */
INLINE int has_bytes(Run *run)
{
    if (__builtin_expect(run->from != run->end, 1))
        return 1;
    if (run->line == run->lines_end)
        return 0;
    const int8_t *line = *run->line++;
    run->from = line ? line + run->offset : run->padding;
    run->step = line ? run->line_step : 0;
    run->end = run->from + run->count;
    return 1;
}

/* As stage_lines, where a line may end inside a word. `padding` has room for one line. */
SHARED void stage_ragged_lines(const WindowCall *call, Span *span, uint32_t *staged,
                               int8_t *padding)
{
    const ImageShape *image = &call->shape->image;
    int offset = pass_inside(call, span, TILE_PIXELS);
    int count = image->x.taps * image->channels, step = image->x.stride * image->channels;
    Run run = {NULL,    NULL,   0,    call->lines, call->lines + image->y.taps,
               padding, offset, step, count};
    if (!run.line[0] || !run.lines_end[-1])
        fill_bytes(padding, call->shape->zero, count);
    for (uint32_t value; has_bytes(&run);) {
        WIDEN_BYTES(12);
        if (!has_bytes(&run))
            break;
        WIDEN_BYTES(-10);
        if (!has_bytes(&run))
            break;
        WIDEN_BYTES(12);
        if (!has_bytes(&run))
            break;
        WIDEN_BYTES(10);
    }
}

SHARED void stage_bytes(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    const ImageShape *image = &call->shape->image;
    int depth = call->shape->depth;
    int8_t *patches = patches_in(staged, depth, pixels);
    if (pixels < TILE_PIXELS || pixels_inside(call->shape, span) < TILE_PIXELS) {
        for (int i = 0; i < pixels; i++)
            gather_bytes(call, span, patches + i * depth);
        widen_pixels(staged, patches, depth, pixels);
    } else if (image->x.taps * image->channels % STEP_DEPTH == 0) {
        stage_lines(call, span, staged, widen_three_by_bytes);
    } else {
        stage_ragged_lines(call, span, staged, patches + depth);
    }
}

SHARED void stage_any(const WindowCall *call, Span *span, uint32_t *staged, int pixels)
{
    int depth = call->shape->depth;
    int8_t *patches = patches_in(staged, depth, pixels);
    for (int i = 0; i < pixels; i++)
        gather_any(call, span, patches + i * depth);
    widen_pixels(staged, patches, depth, pixels);
}

SHARED void multiply_generally(const WindowCall *call, const TileJob *whole, Tile *tile, int pixels)
{
    int32_t sums[TILE_PIXELS * TILE_FILTERS];
    TileJob job = *whole;
    job.output = sums;
    for (int first = 0; first < call->shape->filters; first += TILE_FILTERS) {
        tile(&job);
        narrow_tile(call, sums, (int8_t *)whole->output, pixels, first, TILE_FILTERS);
        job.bias += TILE_FILTERS;
        job.weights += TILE_FILTERS * call->shape->depth;
    }
}

#define METHOD(name, kind, stage, multiply)              \
    static const ConvolutionMethod name MAYBE_UNUSED = { \
        {tile_##kind##_1, tile_##kind##_2, tile_##kind##_3}, stage, multiply, NULL};

#define METHODS(kind, multiply)                                      \
    static const ConvolutionMethod kind##_unstaged MAYBE_UNUSED = {  \
        {tile_##kind##_0}, NULL, multiply, tile_##kind##_unaligned}; \
    static const ConvolutionMethod kind##_vector MAYBE_UNUSED = {    \
        {tile_##kind##_1}, NULL, multiply, NULL};                    \
    METHOD(kind##_pointwise, kind, NULL, multiply)                   \
    METHOD(kind##_words, kind, stage_words, multiply)                \
    METHOD(kind##_taps, kind, stage_taps, multiply)                  \
    METHOD(kind##_bytes, kind, stage_bytes, multiply)                \
    METHOD(kind##_any, kind, stage_any, multiply)

METHODS(general, multiply_generally)
METHODS(relu, NULL)
METHODS(signed, NULL)
METHODS(once, NULL)
METHODS(float, NULL)

SHARED void convolution_dsp(const WindowShape *shape, const void *input, const void *weights,
                            const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                            int first, int last)
{
    const ConvolutionMethod *method = shape->method.convolution;
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    uint32_t *staged = (uint32_t *)after_lines(&call);
    int depth = shape->depth, steps = depth / STEP_DEPTH - 1, stride = shape->to.stride;
    TileJob job = {bias, scales, NULL, stride, bias + shape->filters, staged, steps, call.weights};
    while (first < last) {
        Span span = span_from(&call, &first, last, !method->stage);
        job.output = span.output;
        for (int left = span.pixels, pixels; left > 0; left -= pixels) {
            pixels = left == TILE_PIXELS + 1 ? 2 : least(left, TILE_PIXELS);
            Tile *tile = method->tiles[pixels - 1];
            if (method->stage) {
                method->stage(&call, &span, staged, pixels);
            } else if (method->unaligned) {
                job.staged = input;
                tile = is_aligned(input) ? tile : method->unaligned;
            } else {
                widen_pixels(staged, span.input, depth, pixels);
                span.input += pixels * depth;
            }
            if (method->multiply)
                method->multiply(&call, &job, tile, pixels);
            else
                tile(&job);
            job.output = (int8_t *)job.output + pixels * stride;
        }
        if (is_left_to_clamp(&shape->to))
            clamp_pixels(&shape->to, span.output, span.pixels, shape->filters);
    }
}
