/* The options that change the weights: compressing, quantising and training. */
#include <float.h>
#include <stdlib.h>

#include "api/options.h"
#include "driver/scheme.h"
#include "host/file.h"

void option_compress(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compression.form = (WeightForm)setting_choice(cx, setting, "form of weights");
    ingot->options.compression.is_wanted = true;
}

void option_calibrate(Context *cx, Ingot *ingot, Setting setting)
{
    option_calibrate_data(cx, ingot, setting_named_file(cx, setting.value));
}

void option_activations(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.activations =
        (Activations)(ACTIVATIONS_FLOAT32 + setting_choice(cx, setting, "type of activations"));
}

void option_quantize(Context *cx, Ingot *ingot, Setting setting)
{
    list_push(cx, &ingot->options.quantizing.calibration, setting_named_file(cx, setting.value));
}

void option_ranges(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.quantizing.options.ranges =
        (RangeMethod)setting_choice(cx, setting, "kind of range");
}

void option_keep_float(Context *cx, Ingot *ingot, Setting setting)
{
    list_push(cx, &ingot->options.quantizing.options.kept, setting.value);
}

void option_train(Context *cx, Ingot *ingot, Setting setting)
{
    const Scheme *scheme = scheme_from_word(setting.value);
    if (!scheme && !path_exists(setting.value))
        setting_refuse(cx, setting, "last, bias, all, auto, or a file that names layers");
    ingot->options.compile.training.scheme =
        scheme ? scheme : scheme_from_file(cx, setting.value, file_read(cx, setting.value));
}

void option_loss(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.training.loss = (Loss)setting_choice(cx, setting, "loss");
}

void option_checkpoint(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx;
    ingot->options.compile.training.checkpoint_path = setting.value;
    ingot->options.compile.training.checkpoint = (Bytes){0};
}

void option_rate(Context *cx, Ingot *ingot, Setting setting)
{
    char *end;
    double rate = strtod(setting.value, &end);
    if (*end || !(rate > 0 && rate <= FLT_MAX))
        setting_refuse(cx, setting, "a positive number, such as 0.01");
    ingot->options.descent.rate = rate;
}
