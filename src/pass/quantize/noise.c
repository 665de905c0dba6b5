/* Compares each int8 layer with the float tensor that it stands for. */
#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "base/progress.h"
#include "pass/interpret/interpret.h"
#include "pass/quantize/quantizer.h"

/* Enough for a tenth of a decibel. More samples are thinned out evenly. */
enum { MAX_RUNS = 64 };

/* JSON has no infinity, and float32 holds no more than this. */
static const double MOST_DECIBELS = 150;

typedef struct {
    double signal, noise;
} Power;

static double decibels(Power power)
{
    double ratio = power.noise > 0 ? 10 * log10(power.signal / power.noise) : MOST_DECIBELS;
    return round(100 * fmax(fmin(ratio, MOST_DECIBELS), -MOST_DECIBELS)) / 100;
}

/* With `repair`, later layers read the right values in place of this layer's. */
static void compare(const Int8Layer *layer, Tensor real_value, Tensor stored, Power *power,
                    bool repair)
{
    Quantization by = layer->quantization;
    const float *reals = real_value.data;
    int8_t *bytes = (int8_t *)stored.data;
    /* Rounding can change a size that the data decides, or the side that a run takes. */
    if (type_count(real_value.type) != type_count(stored.type))
        return;
    for (int64_t i = 0, count = type_count(stored.type); i < count; i++) {
        double real = fmax(fmin(reals[i], layer->matters.high), layer->matters.low);
        double got = by.scale * (double)(bytes[i] - by.zero_point);
        double error = fmax(fmin(got, layer->matters.high), layer->matters.low) - real;
        power->signal += real * real;
        power->noise += error * error;
        if (repair)
            bytes[i] = quantization_store(by, reals[i]);
    }
}

static int compare_noise(const void *a, const void *b)
{
    const LayerNoise *first = a, *second = b;
    if (first->overall != second->overall)
        return first->overall < second->overall ? -1 : 1;
    return first->position - second->position;
}

const LayerNoise *quantize_measure_noise(const Int8Model *model, Samples samples)
{
    Context *cx = model->after->cx;
    int count = model->layers.count;
    Interpreter *before = interpreter_new(model->before), *after = interpreter_new(model->after);
    Tensor *inputs = NEW_ARRAY(cx, Tensor, model->before->inputs.count);
    Power *powers[2] = {NEW_ARRAY(cx, Power, count), NEW_ARRAY(cx, Power, count)};
    int64_t runs = smaller(samples.runs, MAX_RUNS);
    for (int64_t run = 0; run < runs; run++) {
        samples_select(samples, model->before, run * samples.runs / runs, inputs);
        interpreter_start(before, inputs, false);
        for (int repair = 0; repair < 2; repair++) {
            interpreter_start(after, inputs, false);
            for (int i = 0; i < count; i++) {
                const Int8Layer *layer = &model->layers.items[i];
                compare(layer, interpreter_value(before, layer->real),
                        interpreter_value(after, layer->bytes), &powers[repair][i], repair);
            }
        }
        progress_report(cx, "measuring noise", run + 1, runs, NULL);
    }
    LayerNoise *noise = NEW_ARRAY(cx, LayerNoise, count);
    for (int i = 0; i < count; i++)
        noise[i] = (LayerNoise){model->layers.items[i].origin, i, decibels(powers[0][i]),
                                decibels(powers[1][i])};
    qsort(noise, (size_t)count, sizeof *noise, compare_noise);
    return noise;
}
