/* Tensors that a caller gives from memory. */
#include "api/options.h"

typedef struct {
    const char *option, *name;
    const IngotTensor *tensor;
} Gift;

static GivenInput copied(Context *cx, const Gift *gift, const char *source)
{
    GivenInput given = {
        .name = gift->name ? format(cx, "%s", gift->name) : NULL,
        .source = source,
        .tensor = handle_tensor(cx, gift->tensor),
    };
    given.tensor.data = duplicate(cx, given.tensor.data, (size_t)type_bytes(given.tensor.type));
    return given;
}

static void add_input(Context *cx, Ingot *ingot, void *gift)
{
    const char *source = format(cx, "given tensor %d", ingot->inputs.given.count);
    list_push(cx, &ingot->inputs.given, copied(cx, gift, source));
}

IngotStatus ingot_add_input(Ingot *ingot, const char *name, const IngotTensor *tensor)
{
    return handle_call(ingot, &ingot->inputs.cx, add_input, &(Gift){NULL, name, tensor});
}

void ingot_clear_inputs(Ingot *ingot)
{
    context_release(&ingot->inputs.cx);
    ingot->inputs = (Inputs){0};
}

void option_const_data(Context *cx, Ingot *ingot, GivenInput data)
{
    if (!data.name)
        fail(cx, STATUS_BAD_USAGE, "error: a constant needs the name of its input");
    data.kind = GIVEN_CONSTANT;
    list_push(cx, &ingot->options.fixed, data);
}

void option_calibrate_data(Context *cx, Ingot *ingot, GivenInput data)
{
    list_push(cx, &ingot->options.compression.calibration, data);
}

void option_quantize_data(Context *cx, Ingot *ingot, GivenInput data)
{
    list_push(cx, &ingot->options.quantizing.calibration, data);
}

void option_checkpoint_data(Context *cx, Ingot *ingot, GivenInput data)
{
    (void)cx;
    TrainOptions *training = &ingot->options.compile.training;
    training->checkpoint_path = data.source;
    training->checkpoint = (Bytes){data.tensor.data, (size_t)type_bytes(data.tensor.type)};
}

static void set_option_data(Context *cx, Ingot *ingot, void *data)
{
    const Gift *gift = data;
    const OptionRow *row = options_find_for_data(cx, gift->option);
    row->set_data(cx, ingot, copied(cx, gift, format(cx, "the data for %s", row->about.name)));
}

IngotStatus ingot_set_option_data(Ingot *ingot, const char *option, const char *name,
                                  const IngotTensor *data)
{
    Gift gift = {option ? option : "", name, data};
    return handle_call(ingot, &ingot->options.cx, set_option_data, &gift);
}
