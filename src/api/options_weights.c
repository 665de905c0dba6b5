/* The options that change the weights: quantising and training. */
#include <float.h>
#include <stdlib.h>

#include "api/options.h"
#include "driver/scheme.h"
#include "driver/training.h"
#include "host/file.h"

enum { MAX_EPOCHS = 100000 };

static void add_calibration(Context *cx, Ingot *ingot, Setting setting)
{
    list_push(cx, &ingot->options.quantizing.calibration, setting_named_file(cx, setting.value));
}

static void set_ranges(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.quantizing.options.ranges =
        (RangeMethod)handle_choose(cx, "kind of range", setting.value, quantizing_range_names);
}

static void keep_float(Context *cx, Ingot *ingot, Setting setting)
{
    list_push(cx, &ingot->options.quantizing.options.kept, setting.value);
}

static void forbid_bias_correction(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx, (void)setting;
    ingot->options.quantizing.options.without_bias_correction = true;
}

static void set_scheme(Context *cx, Ingot *ingot, Setting setting)
{
    const Scheme *scheme = scheme_from_word(setting.value);
    if (!scheme && !path_exists(setting.value))
        setting_refuse(cx, setting, "last, bias, all, auto, or a file that names layers");
    ingot->options.compile.training.scheme =
        scheme ? scheme : scheme_from_file(cx, setting.value, file_read(cx, setting.value));
}

static void set_loss(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.training.loss =
        (Loss)handle_choose(cx, "loss", setting.value, training_loss_names);
}

static void set_checkpoint(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx;
    ingot->options.compile.training.checkpoint_path = setting.value;
    ingot->options.compile.training.checkpoint = (Bytes){0};
}

static void set_epochs(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.descent.epochs = setting_number(cx, setting, 1, MAX_EPOCHS);
}

static void set_rate(Context *cx, Ingot *ingot, Setting setting)
{
    char *end;
    double rate = strtod(setting.value, &end);
    if (*end || !(rate > 0 && rate <= FLT_MAX))
        setting_refuse(cx, setting, "a positive number, such as 0.01");
    ingot->options.descent.rate = rate;
}

const Option options_for_weights[] = {
    {"quantize", add_calibration, false},
    {"ranges", set_ranges, false},
    {"keep-float", keep_float, false},
    {"no-bias-correction", forbid_bias_correction, true},
    {"train", set_scheme, false},
    {"loss", set_loss, false},
    {"checkpoint", set_checkpoint, false},
    {"epochs", set_epochs, false},
    {"rate", set_rate, false},
    {0},
};
