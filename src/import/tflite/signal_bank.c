/* TFLite Micro's Signal operators that turn a spectrum into features: a filter bank, and what is
 * done to each of its channels. All are integer arithmetic that must round and wrap as it does. */
#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "import/tflite/signal.h"
#include "import/tflite/variable.h"
#include "op/bands.h"
#include "op/gather.h"

/* The filter bank. Its filters are triangles, and the bins from one peak to the next are a span.
 * A channel rises over one span, by that span's unweights, and falls over the next, by weights. */

enum { WEIGHTS = 1, UNWEIGHTS, FIRST_BINS, FIRST_WEIGHTS, WIDTHS, BANK_INPUTS };

typedef struct {
    Graph *g;
    int64_t bins;
    const Tensor *tables[BANK_INPUTS];
} Bank;

static int64_t bank_entry(const Bank *bank, int table, int64_t position)
{
    if (position < 0 || position >= type_count(bank->tables[table]->type))
        graph_fail(bank->g, "its channels need element %" PRId64 " of input %d, which has none",
                   position, table);
    return tensor_integer(bank->tables[table], position);
}

/* Spans are padded with weights of 0, which may lie past the last bin. */
static void add_span(const Bank *bank, int64_t span, int table, int64_t start, int32_t *weights)
{
    int64_t first_bin = bank_entry(bank, FIRST_BINS, span);
    int64_t first_weight = bank_entry(bank, FIRST_WEIGHTS, span);
    for (int64_t i = 0; i < bank_entry(bank, WIDTHS, span); i++) {
        int64_t weight = bank_entry(bank, table, first_weight + i), bin = first_bin + i;
        if (weight && (bin < 0 || bin >= bank->bins))
            graph_fail(bank->g, "a channel reads bin %" PRId64 " of %" PRId64, bin, bank->bins);
        weights[bin - start] += (int32_t)weight;
    }
}

static Band channel_band(const Bank *bank, int64_t channel)
{
    int64_t start = INT16_MAX, end = INT16_MIN;
    for (int64_t span = channel; span <= channel + 1; span++) {
        int64_t first = bank_entry(bank, FIRST_BINS, span);
        start = smaller(start, first);
        end = larger(end, first + larger(bank_entry(bank, WIDTHS, span), 0));
    }
    int32_t *weights = NEW_ARRAY(bank->g->cx, int32_t, end - start);
    add_span(bank, channel, UNWEIGHTS, start, weights);
    add_span(bank, channel + 1, WEIGHTS, start, weights);
    return (Band){start, end - start, weights};
}

static Node *convert_filter_bank(Step *step)
{
    Node *x = signal_vector(step, 0, DTYPE_UINT32);
    Bank bank = {.g = step->g, .bins = x->type.dims[0]};
    for (int i = WEIGHTS; i < BANK_INPUTS; i++)
        bank.tables[i] = import_require_value(step_import(step),
                                              signal_vector(step, i, DTYPE_INT16), "the filters");
    int64_t spans = type_count(bank.tables[WIDTHS]->type);
    int64_t channels = custom_between(step, "num_channels", 1, larger(spans - 1, 1));
    Band *bands = NEW_ARRAY(step->g->cx, Band, channels);
    for (int64_t i = 0; i < channels; i++)
        bands[i] = channel_band(&bank, i);
    return build_band_sums(step->g, x, bands, channels);
}

/* Arithmetic on each channel. */

static Node *as_32(Graph *g, Node *x)
{
    return build_cast(g, x, DTYPE_UINT32);
}

static Node *as_64(Graph *g, Node *x)
{
    return build_cast(g, x, DTYPE_UINT64);
}

static Node *shifted_left(Graph *g, Node *x, int64_t bits)
{
    return build_with(g, SCALAR_SHIFT_LEFT, x, (double)bits);
}

static Node *shifted_right(Graph *g, Node *x, int64_t bits)
{
    return build_with(g, SCALAR_SHIFT_RIGHT, x, (double)bits);
}

static Node *wide_product(Graph *g, Node *a, Node *b)
{
    a = as_64(g, a);
    return build_multiply(g, a, as_64(g, b));
}

static Node *leading_zeros(Graph *g, Node *x)
{
    return as_32(g, build_unary(g, SCALAR_LEADING_ZEROS, build_cast(g, x, DTYPE_INT32)));
}

/* The `count` bits after the highest one that is set. */
static Node *bits_after_highest(Graph *g, Node *x, Node *zeros, int count)
{
    Node *raised = shifted_left(g, build_binary(g, SCALAR_SHIFT_LEFT, x, zeros), 1);
    return build_cast(g, shifted_right(g, raised, 32 - count), DTYPE_INT32);
}

static Node *look_up(Graph *g, Node *table, Node *positions, int offset)
{
    positions = build_with(g, SCALAR_ADD, build_cast(g, positions, DTYPE_INT32), offset);
    return build_cast(g, build_take(g, table, positions, 0), DTYPE_INT32);
}

/* The root of a uint32 from 2^30 up, rounded down. The first guess is the tangent at 2^31, which
 * is within 6%. Two of Newton's steps leave it at most 1 too high. */
static Node *root_of_large(Graph *g, Node *x)
{
    enum { MIDDLE_ROOT = 46341 };
    Node *root = build_with(g, SCALAR_DIVIDE, x, 2 * MIDDLE_ROOT);
    root = build_with(g, SCALAR_ADD, root, ceil(MIDDLE_ROOT / 2.0));
    for (int i = 0; i < 2; i++)
        root = shifted_right(g, build_add(g, root, build_divide(g, x, root)), 1);
    return build_binary(g, SCALAR_MINIMUM, root, build_divide(g, x, root));
}

/* The root of a uint64, rounded down or up. The number is shifted until its top 32 bits give the
 * root's upper half, and one more of Newton's steps gives the lower. No division has 64 bits. */
static Node *near_root(Graph *g, Node *x, Node *is_small)
{
    Node *high = as_32(g, shifted_right(g, x, 32));
    Node *zeros = leading_zeros(g, build_select(g, is_small, as_32(g, x), high));
    zeros = build_add(g, zeros, shifted_left(g, as_32(g, is_small), 5));
    Node *pairs = shifted_right(g, zeros, 1);
    Node *raised = build_binary(g, SCALAR_SHIFT_LEFT, x, as_64(g, shifted_left(g, pairs, 1)));
    Node *top = as_32(g, shifted_right(g, raised, 32)), *upper = root_of_large(g, top);
    Node *rest = shifted_left(g, build_subtract(g, top, build_multiply(g, upper, upper)), 15);
    rest = build_add(g, rest, shifted_right(g, as_32(g, raised), 17));
    Node *lower = build_with(g, SCALAR_MINIMUM, build_divide(g, rest, upper), UINT16_MAX);
    Node *root = build_add(g, shifted_left(g, upper, 16), lower);
    return build_binary(g, SCALAR_SHIFT_RIGHT, root, pairs);
}

/* Rounded to the nearest, except that the root of a 32-bit number stays within 16 bits. */
static Node *rounded_root(Graph *g, Node *x)
{
    Node *is_small = build_with(g, SCALAR_EQUAL, as_32(g, shifted_right(g, x, 32)), 0);
    Node *root = near_root(g, x, is_small);
    root = build_subtract(g, root,
                          as_32(g, build_binary(g, SCALAR_LESS, x, wide_product(g, root, root))));
    Node *halfway = wide_product(g, root, root);
    halfway = build_add(g, halfway, as_64(g, root));
    Node *goes_up = build_binary(g, SCALAR_LESS, halfway, x);
    Node *most = build_like(g, root, UINT16_MAX);
    most = build_select(g, is_small, most, build_like(g, root, UINT32_MAX));
    goes_up = build_binary(g, SCALAR_AND, goes_up, build_binary(g, SCALAR_NOT_EQUAL, root, most));
    return build_add(g, root, as_32(g, goes_up));
}

static Node *convert_square_root(Step *step)
{
    Graph *g = step->g;
    Node *root = rounded_root(g, signal_vector(step, 0, DTYPE_UINT64));
    return build_binary(g, SCALAR_SHIFT_RIGHT, root, as_32(g, step_input_of_rank(step, 1, 0)));
}

static Node *unsigned_option(const Step *step, const char *name)
{
    return build_integer(step->g, DTYPE_UINT32, (uint32_t)custom_integer(step, name));
}

/* Even channels take one option, and odd ones the other. */
static Node *alternating(const Step *step, const char *even, const char *odd, int64_t channels)
{
    uint32_t options[] = {(uint32_t)custom_integer(step, even), 0};
    options[1] = (uint32_t)custom_integer(step, odd);
    uint32_t *values = NEW_ARRAY(step->g->cx, uint32_t, channels);
    for (int64_t i = 0; i < channels; i++)
        values[i] = options[i % 2];
    return build_array(step->g, TYPE(DTYPE_UINT32, channels), values);
}

/* The noise is a running mean of each channel, kept with `smoothing_bits` more bits. */
static Node *convert_spectral_subtraction(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_UINT32);
    int64_t channels = custom_between(step, "num_channels", x->type.dims[0], x->type.dims[0]);
    int64_t more_bits = custom_between(step, "smoothing_bits", 0, 31);
    int64_t fraction_bits = custom_between(step, "spectral_subtraction_bits", 0, 63);
    Variable *noise = variable_of_operator(step, "noise", build_filled(g, x->type, (Value){0}));

    Node *raised = shifted_left(g, x, more_bits);
    Node *gained =
        wide_product(g, raised, alternating(step, "smoothing", "alternate_smoothing", channels));
    Node *decay =
        alternating(step, "one_minus_smoothing", "alternate_one_minus_smoothing", channels);
    Node *mean = build_add(g, gained, wide_product(g, noise->value, decay));
    mean = as_32(g, shifted_right(g, mean, fraction_bits));
    Node *clamped_mean = build_binary(g, SCALAR_MINIMUM, mean, raised);
    noise->value = custom_integer(step, "clamping") ? clamped_mean : mean;
    step_set_output(step, 1, noise->value);

    Node *least = wide_product(g, x, unsigned_option(step, "min_signal_remaining"));
    least = as_32(g, shifted_right(g, least, fraction_bits));
    Node *clean = shifted_right(g, build_subtract(g, raised, clamped_mean), more_bits);
    return build_binary(g, SCALAR_MAXIMUM, clean, least);
}

/* The table has the gains for a noise of 0 and 1, and then four entries for each longer length in
 * bits: a parabola's three coefficients, and a gap. */
enum { GAIN_ENTRIES = 125, GAIN_FRACTION_BITS = 10 };

static Node *gain_for(Graph *g, Node *noise, Node *table)
{
    Node *zeros = leading_zeros(g, noise);
    Node *fraction = bits_after_highest(g, noise, zeros, GAIN_FRACTION_BITS);
    Node *is_tiny = build_with(g, SCALAR_LESS, noise, 2);
    Node *entry = build_like(g, zeros, GAIN_ENTRIES - 3);
    entry = build_select(g, is_tiny, noise, build_subtract(g, entry, shifted_left(g, zeros, 2)));
    Node *slope = shifted_right(g, build_multiply(g, look_up(g, table, entry, 2), fraction), 5);
    slope = build_add(g, slope, shifted_left(g, look_up(g, table, entry, 1), 5));
    Node *rise = build_with(g, SCALAR_ADD, build_multiply(g, slope, fraction), 1 << 14);
    rise = shifted_right(g, rise, 15);
    return build_cast(g, build_add(g, rise, look_up(g, table, entry, 0)), DTYPE_INT16);
}

/* Per-channel amplitude normalisation. The ratio of signal to noise has 12 bits of fraction, and
 * the result 6: it is ratio^2 / 4 below 2, and ratio - 1 from there on. */
static Node *convert_gain_control(Step *step)
{
    enum { RATIO_BITS = 12, RESULT_BITS = 6 };
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_UINT32), *noise = signal_vector(step, 1, DTYPE_UINT32);
    Node *table = signal_vector(step, 2, DTYPE_INT16);
    if (!type_equal(x->type, noise->type))
        graph_fail(g, "its signal and its noise differ in length");
    if (table->type.dims[0] < GAIN_ENTRIES)
        graph_fail(g, "its table of gains should have %d entries", GAIN_ENTRIES);
    Node *ratio = wide_product(g, x, as_32(g, gain_for(g, noise, table)));
    ratio = as_32(g, shifted_right(g, ratio, custom_between(step, "snr_shift", 0, 63)));
    Node *curved =
        shifted_right(g, build_multiply(g, ratio, ratio), 2 + 2 * RATIO_BITS - RESULT_BITS);
    Node *straight = shifted_right(g, ratio, RATIO_BITS - RESULT_BITS);
    straight = build_with(g, SCALAR_SUBTRACT, straight, 1 << RESULT_BITS);
    return build_select(g, build_with(g, SCALAR_LESS, ratio, 2 << RATIO_BITS), curved, straight);
}

enum { LOG_BITS = 16, SEGMENT_BITS = 9, SEGMENTS = 1 << (LOG_BITS - SEGMENT_BITS) };

/* log2(1 + f) - f at the start of each segment of f, and at the end of the last. */
static Node *log_corrections(Graph *g)
{
    int16_t table[SEGMENTS + 1];
    for (int i = 0; i <= SEGMENTS; i++) {
        double fraction = (double)i / SEGMENTS;
        table[i] = (int16_t)lround(ldexp(log2(1 + fraction) - fraction, LOG_BITS));
    }
    return build_array(g, TYPE(DTYPE_INT16, SEGMENTS + 1), table);
}

/* With 16 bits of fraction. TFLite Micro divides the slope within a segment by the width of all
 * segments, and not by that of one. */
static Node *fixed_log2(Graph *g, Node *x)
{
    Node *zeros = leading_zeros(g, x), *table = log_corrections(g);
    Node *fraction = bits_after_highest(g, x, zeros, LOG_BITS);
    Node *segment = shifted_right(g, fraction, SEGMENT_BITS),
         *start = look_up(g, table, segment, 0);
    Node *slope = build_subtract(g, look_up(g, table, segment, 1), start);
    Node *within = build_with(g, SCALAR_AND, fraction, (1 << SEGMENT_BITS) - 1);
    Node *rise = shifted_right(g, build_multiply(g, slope, within), LOG_BITS);
    fraction = as_32(g, build_add(g, build_add(g, fraction, start), rise));
    Node *whole = build_subtract(g, build_like(g, zeros, 31), zeros);
    return build_add(g, shifted_left(g, whole, LOG_BITS), fraction);
}

static Node *without_fraction(Graph *g, Node *x)
{
    return as_32(g, shifted_right(g, build_with(g, SCALAR_ADD, x, 1 << (LOG_BITS - 1)), LOG_BITS));
}

static Node *convert_log(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_UINT32);
    x = shifted_left(g, x, custom_between(step, "input_correction_bits", 0, 31));
    Node *binary = fixed_log2(g, build_with(g, SCALAR_MAXIMUM, x, 1));
    Node *factor = build_like(g, x, round(ldexp(M_LN2, LOG_BITS)));
    Node *natural = without_fraction(g, wide_product(g, binary, factor));
    Node *scaled = build_multiply(g, natural, unsigned_option(step, "output_scale"));
    return build_cast(g, build_clamp(g, without_fraction(g, scaled), 0, INT16_MAX), DTYPE_INT16);
}

const Builtin tflite_signal_banks[] = {
    SIGNAL("FilterBank", convert_filter_bank, "; the filters are constant"),
    SIGNAL("FilterBankSquareRoot", convert_square_root, ""),
    SIGNAL("FilterBankSpectralSubtraction", convert_spectral_subtraction, ""),
    SIGNAL("PCAN", convert_gain_control, ""),
    SIGNAL("FilterBankLog", convert_log, ""),
    {0},
};
