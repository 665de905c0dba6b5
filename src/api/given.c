/* Tensors that a caller gives from memory. */
#include "api/handle.h"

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

static void set_option_data(Context *cx, Ingot *ingot, void *data)
{
    enum { CONSTANT, CALIBRATION, CHECKPOINT };
    static const char *const names[] = {"const", "quantize", "checkpoint", NULL};
    const Gift *gift = data;
    Options *options = &ingot->options;
    int option = handle_choose(cx, "option for data", gift->option, names);
    GivenInput given = copied(cx, gift, format(cx, "the data for %s", names[option]));
    if (option == CALIBRATION) {
        list_push(cx, &options->quantizing.calibration, given);
    } else if (option == CHECKPOINT) {
        options->compile.training.checkpoint_path = given.source;
        options->compile.training.checkpoint =
            (Bytes){given.tensor.data, (size_t)type_bytes(given.tensor.type)};
    } else if (given.name) {
        given.kind = GIVEN_CONSTANT;
        list_push(cx, &options->fixed, given);
    } else {
        fail(cx, STATUS_BAD_USAGE, "error: a constant needs the name of its input");
    }
}

IngotStatus ingot_set_option_data(Ingot *ingot, const char *option, const char *name,
                                  const IngotTensor *data)
{
    Gift gift = {option ? option : "", name, data};
    return handle_call(ingot, &ingot->options.cx, set_option_data, &gift);
}
