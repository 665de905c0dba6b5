#include "api/samples.h"

#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "host/tensor_file.h"

int64_t samples_count(Context *cx, const GivenInput *data)
{
    Type type = data->tensor.type;
    if (!type.rank || !type_count(type))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: %s holds no samples\n  help: stack them along the first axis",
             printable(cx, data->source), type_text(cx, type));
    return type.dims[0];
}

int64_t samples_row_width(Type type)
{
    return type_span(type, 1, type.rank);
}

int64_t samples_largest_in_row(const Tensor *tensor, int64_t row)
{
    int64_t width = samples_row_width(tensor->type), best = 0;
    for (int64_t i = 1; i < width; i++)
        if (tensor_real(tensor, row * width + i) > tensor_real(tensor, row * width + best))
            best = i;
    return best;
}

bool samples_name_class(const Slot *slot, int64_t width)
{
    return width == 1 && !dtype_is_float(slot->type.dtype) && slot->quantization.scale == 0;
}

/* NaN for a row that picks no class. */
static double hot_position(const Tensor *rows, int64_t row)
{
    int64_t width = samples_row_width(rows->type), position = samples_largest_in_row(rows, row);
    bool picks = tensor_real(rows, row * width + position) > 0;
    for (int64_t i = 0; i < width; i++)
        picks = picks && isfinite(tensor_real(rows, row * width + i));
    return picks ? (double)position : NAN;
}

const double *samples_classes(Context *cx, const GivenInput *labels, const Slot *slot, Type scores)
{
    Type type = labels->tensor.type;
    int64_t samples = scores.dims[0], width = samples_row_width(scores);
    bool one_hot = width > 1 && samples_row_width(type) == width;
    if (!type.rank || type.dims[0] != samples || (samples_row_width(type) != 1 && !one_hot))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: the labels are %s, but there are %" PRId64 " samples\n"
             "  help: give one class number, or one one-hot row, for each sample",
             printable(cx, labels->source), type_text(cx, type), samples);
    double *classes = NEW_ARRAY(cx, double, samples);
    int64_t count = larger(width, 2);
    for (int64_t i = 0; i < samples; i++) {
        double label = one_hot ? hot_position(&labels->tensor, i) : tensor_real(&labels->tensor, i);
        bool in_range = samples_name_class(slot, width) || (label >= 0 && label < (double)count);
        if (label != floor(label) || !in_range)
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: label %" PRId64 " is %g, which is not one of the model's classes\n"
                 "  help: number the classes from 0, in the order of the model's scores",
                 printable(cx, labels->source), i, label);
        classes[i] = label;
    }
    return classes;
}

GivenInput samples_labels(Context *cx, const Ingot *ingot, const IngotTensor *labels)
{
    const char *path = ingot->options.labels;
    if (!ingot->inputs.given.count || (!labels && !path))
        fail(cx, STATUS_BAD_USAGE,
             "error: samples and their labels are needed\n  help: add --data X.npy --labels Y.npy");
    if (ingot->inputs.earlier.count)
        fail(cx, STATUS_BAD_USAGE, "error: --then is for `run` and `profile`");
    if (labels)
        return (GivenInput){.source = "the labels", .tensor = handle_tensor(cx, labels)};
    return (GivenInput){.source = path, .tensor = tensor_file_read(cx, path)};
}
