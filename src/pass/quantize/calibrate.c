/* Runs the float graph on the calibration data, to find the range of each tensor. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "graph/varying.h"
#include "pass/interpret/interpret.h"
#include "pass/quantize/quantizer.h"

/* A float's sign, exponent and first two bits: four bins for each power of two. */
enum { BIN_SHIFT = 21, SIGN_BINS = 1 << (31 - BIN_SHIFT) };

/* The robust range ends this many times further out than what is usual. */
static const double ALLOWANCE = 2;
/* The share of all values that may be unusual on each side. */
static const double RARE = 1e-4;

/* What a robust range is chosen from. Side 0 is the positive one; sizes have no sign. */
typedef struct {
    float *peaks[2]; /* the largest size in each run */
    int64_t *bins;   /* [side][SIGN_BINS] */
    int64_t runs;    /* that reached the tensor */
} Spread;

typedef struct {
    Quantizer *q;
    Interpreter *interpreter;
    Samples samples;
    /* A model with state runs twice: afresh for each sample, and as a stream. If its sizes vary, a
     * sample may only fit the state that the one before left, and it runs just as a stream. */
    int64_t runs, fresh_runs;
    Spread *spreads;
    Tensor *inputs;
} Calibration;

typedef void Watch(const Calibration *c, const Node *node, const float *values, int64_t count);

static bool is_watched(const Quantizer *q, const Node *node)
{
    return q->live[node->id] && node->type.dtype == DTYPE_FLOAT32 && !is_in_loop(node) &&
           !constant_of(node) && q->units[node->id].kind != UNIT_INSIDE;
}

static void continue_stream(Context *cx, void *data)
{
    (void)cx;
    const Calibration *c = data;
    interpreter_start(c->interpreter, c->inputs, true);
    interpreter_finish(c->interpreter);
}

/* A sample starts a new stream if it cannot go on with the last, as when a cache is full. */
static void start_run(const Calibration *c, int64_t run)
{
    samples_select(c->samples, c->q->source, run % c->samples.runs, c->inputs);
    if (run > c->fresh_runs && context_try(c->q->cx, continue_stream, (void *)c) == STATUS_OK)
        return;
    interpreter_start(c->interpreter, c->inputs, false);
}

static void sweep(const Calibration *c, const char *task, Watch *watch)
{
    const Graph *graph = c->q->source;
    for (int64_t run = 0; run < c->runs; run++) {
        start_run(c, run);
        for (int id = 0; id < graph->nodes.count; id++) {
            const Node *node = graph->nodes.items[id];
            if (!is_watched(c->q, node))
                continue;
            Tensor value = interpreter_value(c->interpreter, node);
            if (type_count(value.type))
                watch(c, node, value.data, type_count(value.type));
        }
        progress_report(c->q->cx, task, run + 1, c->runs, NULL);
    }
}

static int64_t count_means(const Node *node)
{
    return type_varies(node->type) ? type_dim(node->type, -1) : type_count(node->type);
}

static void add_to_means(const Calibration *c, const Node *node, const float *values, int64_t count)
{
    Observed *observed = &c->q->observed[node->id];
    if (!observed->means)
        return;
    Interval range = observed->range;
    int64_t width = count_means(node);
    for (const float *row = values; row < values + count; row += width, observed->averaged++)
        for (int64_t i = 0; i < width; i++) {
            double value = row[i] > range.high ? range.high : row[i];
            observed->means[i] += (value < range.low ? range.low : value) / (double)c->runs;
        }
}

/* They were summed as if each run gave one row. */
static void finish_means(const Calibration *c)
{
    for (int id = 0; id < c->q->source->nodes.count; id++) {
        const Observed *observed = &c->q->observed[id];
        int64_t count = observed->averaged ? count_means(c->q->source->nodes.items[id]) : 0;
        for (int64_t i = 0; i < count; i++)
            observed->means[i] *= (double)c->runs / (double)observed->averaged;
    }
}

static void widen_range(const Calibration *c, const Node *node, const float *values, int64_t count)
{
    Observed *observed = &c->q->observed[node->id];
    observed->is_seen = true;
    float low = 0, high = 0;
    bool not_finite = false;
    for (int64_t i = 0; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
        not_finite |= !isfinite(values[i]);
    }
    observed->not_finite |= not_finite;
    observed->range = (Interval){fmin(observed->range.low, low), fmax(observed->range.high, high)};
    if (!c->spreads) {
        add_to_means(c, node, values, count);
        return;
    }
    Spread *spread = &c->spreads[node->id];
    spread->peaks[0][spread->runs] = high;
    spread->peaks[1][spread->runs++] = -low;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        spread->bins[bits >> BIN_SHIFT]++;
    }
}

/* Robust ranges */

static int compare_floats(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

/* The largest peak within Tukey's outer fence, which leaves out whole samples that are wild. */
static double usual_peak(float *peaks, int64_t count)
{
    qsort(peaks, (size_t)count, sizeof *peaks, compare_floats);
    double lower = peaks[count / 4], upper = peaks[count * 3 / 4];
    double fence = fmax(upper + 3 * (upper - lower), ALLOWANCE * upper);
    while (upper > 0 && peaks[count - 1] > fence)
        count--;
    return peaks[count - 1];
}

/* The size that only rare values on one side pass, which leaves out spikes in any sample. */
static double usual_size(const int64_t *bins)
{
    int64_t total = 0, above = 0;
    for (int bin = 1; bin < SIGN_BINS; bin++)
        total += bins[bin];
    uint32_t bin = SIGN_BINS - 1;
    while (bin > 0 && (double)(above += bins[bin]) <= RARE * (double)total)
        bin--;
    float size;
    memcpy(&size, &(uint32_t){(bin + 1) << BIN_SHIFT}, sizeof size);
    return size;
}

static double robust_size(const Spread *spread, size_t side)
{
    return fmin(usual_peak(spread->peaks[side], spread->runs),
                ALLOWANCE * usual_size(spread->bins + side * SIGN_BINS));
}

static void calibrate_robustly(Calibration *c)
{
    Quantizer *q = c->q;
    int count = q->source->nodes.count;
    c->spreads = NEW_ARRAY(q->cx, Spread, count);
    for (int id = 0; id < count; id++)
        if (is_watched(q, q->source->nodes.items[id]))
            c->spreads[id] =
                (Spread){{NEW_ARRAY(q->cx, float, c->runs), NEW_ARRAY(q->cx, float, c->runs)},
                         .bins = NEW_ARRAY(q->cx, int64_t, 2 * SIGN_BINS)};
    sweep(c, "calibrating", widen_range);
    for (int id = 0; id < count; id++)
        if (c->spreads[id].runs)
            q->observed[id].range =
                (Interval){-robust_size(&c->spreads[id], 1), robust_size(&c->spreads[id], 0)};
    /* Outliers would move the means too, so those wait for the ranges. */
    if (!q->options->without_bias_correction)
        sweep(c, "correcting biases", add_to_means);
}

void quantize_calibrate(Quantizer *q, Samples samples)
{
    const Graph *graph = q->source;
    q->observed = NEW_ARRAY(q->cx, Observed, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count && !q->options->without_bias_correction; id++) {
        const Node *input = q->units[id].kind == UNIT_PRODUCT ? q->units[id].operands[0] : NULL;
        if (input && !constant_of(input) && !q->observed[input->id].means)
            q->observed[input->id].means = NEW_ARRAY(q->cx, double, count_means(input));
    }
    Calibration c = {q, interpreter_new(graph), samples,
                     .inputs = NEW_ARRAY(q->cx, Tensor, graph->inputs.count)};
    c.fresh_runs = graph->states.count && graph_find_varying(graph) ? 0 : samples.runs;
    c.runs = c.fresh_runs + (graph->states.count ? samples.runs : 0);
    if (q->options->ranges == RANGES_ROBUST)
        calibrate_robustly(&c);
    else
        sweep(&c, "calibrating", widen_range);
    finish_means(&c);
}

Interval quantize_range_of(const Quantizer *q, const Node *node)
{
    if (!constant_of(node))
        return q->observed[node->id].range;
    Tensor distinct = tensor_distinct(constant_of(node));
    Interval range = {0, 0};
    for (int64_t i = 0, count = type_count(distinct.type); i < count; i++) {
        double value = tensor_real(&distinct, i);
        range = (Interval){fmin(range.low, value), fmax(range.high, value)};
    }
    return range;
}
