/* The options that complete the model, and give it data. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/options.h"
#include "host/file.h"
#include "host/tensor_file.h"
#include "import/state_pairs.h"

/* SIZE or LOW..HIGH. The low end is negative if the text is neither. */
static Range take_range(const char **at)
{
    Range range = {setting_take_number(at), -1};
    if (strncmp(*at, "..", 2) != 0)
        return (Range){range.low, range.low};
    *at += 2;
    range.high = setting_take_number(at);
    return range.low <= range.high && range.high <= MAX_ELEMENTS ? range : (Range){-1, -1};
}

void option_dim(Context *cx, Ingot *ingot, Setting setting)
{
    const char *equals = strrchr(setting.value, '=');
    const char *at = equals ? equals + 1 : "";
    Range range = take_range(&at);
    if (range.low < 0 || *at || equals == setting.value)
        setting_refuse(
            cx, setting,
            "a name and a size or its bounds, as in --dim batch=1 or --dim length=1..512");
    GivenDimension dimension = {setting_text_before(cx, setting.value, equals), range};
    list_push(cx, &ingot->options.dimensions, dimension);
}

static DType choose_dtype(Context *cx, const char *name)
{
    const char *names[DTYPE_COUNT + 1] = {0};
    for (int i = 0; i < DTYPE_COUNT; i++)
        names[i] = dtype_name((DType)i);
    return (DType)handle_choose(cx, "element type", name, names);
}

void option_shape(Context *cx, Ingot *ingot, Setting setting)
{
    static const char wanted[] =
        "an input and its sizes, as in --shape image=1x3x224x224 or text=1x1..512";
    const char *equals = strrchr(setting.value, '=');
    if (!equals)
        setting_refuse(cx, setting, wanted);
    LIST(int64_t) dims = {0}, slack = {0};
    const char *at = equals + 1;
    while (*at && *at != ':') {
        at += dims.count && strchr("xX,", *at);
        Range range = take_range(&at);
        if (range.low < 0)
            setting_refuse(cx, setting, wanted);
        list_push(cx, &dims, range.high);
        list_push(cx, &slack, range.high - range.low);
    }
    DType dtype = *at ? choose_dtype(cx, at + 1) : DTYPE_FLOAT32;
    GivenInput given = {
        .kind = *at ? GIVEN_TYPE : GIVEN_SHAPE,
        .name = setting_text_before(cx, setting.value, equals),
        .source = format(cx, "--shape %s", setting.value),
    };
    cx->subject = given.source;
    given.tensor.type = type_checked(cx, NULL, dtype, dims.count, dims.items);
    for (int axis = 0; axis < slack.count; axis++)
        given.slack[axis] = slack.items[axis];
    list_push(cx, &ingot->options.fixed, given);
}

static int count_stars(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == '*';
    return count;
}

void option_state(Context *cx, Ingot *ingot, Setting setting)
{
    const char *equals = strchr(setting.value, '=');
    if (!equals || equals == setting.value || !equals[1])
        setting_refuse(cx, setting,
                       "an input and an output, as in --state 'past_key_values.*=present.*'");
    GivenState state = {setting_text_before(cx, setting.value, equals), equals + 1};
    int stars = count_stars(state.input);
    if (stars != count_stars(state.output) || stars > MAX_STATE_STARS)
        setting_refuse(cx, setting,
                       format(cx, "each side the same number of *, at most %d", MAX_STATE_STARS));
    list_push(cx, &ingot->options.states, state);
}

/* Positions come before features, whichever sizes vary in this build. */
void option_last(Context *cx, Ingot *ingot, Setting setting)
{
    GivenLast last = {setting.value, -2};
    const char *equals = strrchr(setting.value, '=');
    if (equals) {
        const char *digit = equals + 1 + (equals[1] == '-');
        if (*digit < '0' || *digit > '9' || digit[1])
            setting_refuse(cx, setting, "an output, and perhaps an axis, as in --last logits=1");
        last.output = setting_text_before(cx, setting.value, equals);
        last.axis = equals[1] == '-' ? '0' - *digit : *digit - '0';
    }
    list_push(cx, &ingot->options.lasts, last);
}

void option_const(Context *cx, Ingot *ingot, Setting setting)
{
    if (!strchr(setting.value, '=') || path_exists(setting.value))
        setting_refuse(cx, setting, "an input and a file, as in --const sizes=sizes.npy");
    GivenInput given = setting_named_file(cx, setting.value);
    given.kind = GIVEN_CONSTANT;
    list_push(cx, &ingot->options.fixed, given);
}

void option_op(Context *cx, Ingot *ingot, Setting setting)
{
    const char *equals = strchr(setting.value, '=');
    if (!equals || equals == setting.value || !equals[1])
        setting_refuse(cx, setting, "an operator and a script, as in --op Swish=swish.py");
    GivenOperator definition = {setting_text_before(cx, setting.value, equals), .path = equals + 1};
    list_push(cx, &ingot->options.definitions, definition);
}

void option_io(Context *cx, Ingot *ingot, Setting setting)
{
    if (strcmp(setting.value, "int8") != 0)
        setting_refuse(cx, setting, "int8, or leave it out to keep the model's own types");
    ingot->options.compile.integer_edges = true;
}

void option_input(Context *cx, Ingot *ingot, Setting setting)
{
    Inputs *inputs = &ingot->inputs;
    bool is_data_file = tensor_file_is_data_file(cx, setting.value);
    if (inputs->data_file || (is_data_file && inputs->given.count))
        setting_refuse(cx, setting, "one Calyx data file, or else a .npy file for each input");
    if (is_data_file)
        inputs->data_file = setting.value;
    else
        list_push(cx, &inputs->given, setting_named_file(cx, setting.value));
}

void option_then(Context *cx, Ingot *ingot, Setting setting)
{
    (void)setting;
    Inputs *inputs = &ingot->inputs;
    list_push(cx, &inputs->earlier, inputs->given);
    inputs->given = (GivenInputs){0};
}

void option_threshold(Context *cx, Ingot *ingot, Setting setting)
{
    char *end;
    double threshold = strtod(setting.value, &end);
    if (*end || end == setting.value || !isfinite(threshold))
        setting_refuse(cx, setting, "a number: 0 for logits, or 0.5 for probabilities");
    ingot->options.threshold = duplicate(cx, &threshold, sizeof threshold);
}
