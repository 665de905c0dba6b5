#include "target/calyx/formats.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"

/* Factors are often tiny, so they spend no bits on an integer part that they lack. Those that
 * requantise are held exactly. */
static Number number_of_factors(const Placement *placement, Number stored, bool exactly)
{
    Tensor factors = tensor_view(placement->type, placement->storage->data);
    int integer_bits = 1, fraction = 0;
    for (int64_t i = 0; i < type_count(factors.type); i++) {
        double factor = tensor_real(&factors, i);
        int exponent;
        if (!number_holds(stored, factor))
            return stored;
        frexp(factor, &exponent);
        integer_bits = (int)larger(integer_bits, exponent + 1);
        fraction = (int)larger(fraction, FLT_MANT_DIG - exponent);
    }
    if (exactly)
        return number_real(integer_bits,
                           (int)smaller(round_up(fraction, 8), MAX_WORD_BITS - integer_bits));
    return integer_bits == 1 && stored.width > 2 ? number_real(2, stored.width - 2) : stored;
}

typedef struct {
    const Layer *writer, *user; /* the first that writes it, and the first that names it */
    Use use;
    bool escapes; /* some layer of another operator, or a product, reads it */
} Usage;

static Usage *find_usage(Context *cx, const Plan *plan)
{
    Usage *usage = NEW_ARRAY(cx, Usage, plan->storages.count);
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = plan->layers.items[i];
        for (int j = 0; j < layer->arguments.count; j++) {
            const Argument *argument = &layer->arguments.items[j];
            Usage *own = &usage[argument->storage->id];
            if (!own->user)
                *own = (Usage){argument->written ? layer : NULL, layer, argument->use, false};
            own->escapes |= layer->macs || strcmp(layer->name, own->user->name) != 0;
        }
    }
    return usage;
}

static Number choose_number(const Placement *placement, Usage usage, Number stored)
{
    const Storage *storage = placement->storage;
    if (!dtype_is_float(storage->dtype))
        return number_of_integer(storage->dtype);
    if (storage->space == SPACE_CONSTANT && usage.use == USE_SCALE)
        return number_of_factors(placement, stored, !dtype_is_float(usage.user->type.dtype));
    /* The steps of one operator, as a softmax's terms or a variance, are no tensor of the model. */
    return storage_is_intermediate(storage) && usage.writer && !usage.escapes
               ? number_widest_word(stored)
               : stored;
}

static const Origin *new_origin(Context *cx, const char *kind, const char *name)
{
    return duplicate(cx, &(Origin){.kind = kind, .name = name}, sizeof(Origin));
}

static void describe_tensor(Context *cx, const Plan *plan, Usage usage, Placement *placement)
{
    const Storage *storage = placement->storage;
    const Slot *slot = storage->input >= 0    ? &plan->inputs.items[storage->input]
                       : storage->output >= 0 ? &plan->outputs.items[storage->output]
                                              : NULL;
    if (slot) {
        placement->origin = new_origin(cx, storage->input >= 0 ? "input" : "output", slot->name);
        placement->type = slot->type;
        return;
    }
    placement->origin = storage->origin;
    if (!storage->origin)
        placement->origin = new_origin(cx, "layer", usage.user ? usage.user->name : "loop");
    placement->type = storage->type;
    if (storage->type.dtype != storage->dtype || type_bytes(storage->type) != storage->bytes)
        placement->type =
            TYPE(storage->dtype, storage->bytes / (int64_t)dtype_size(storage->dtype));
}

void formats_choose(Context *cx, Design *design)
{
    const Plan *plan = design->plan;
    const Usage *usage = find_usage(cx, plan);
    design->placements = NEW_ARRAY(cx, Placement, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        Placement *placement = &design->placements[id];
        *placement = (Placement){plan->storages.items[id], .banking = {1, 1, 1}};
        describe_tensor(cx, plan, usage[id], placement);
        placement->number = choose_number(placement, usage[id], design->number);
    }
}
