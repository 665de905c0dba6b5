#include "plan/layer/variants.h"

#include <assert.h>
#include <string.h>

#include "base/integer.h"

static bool has_kernel(const PlanTarget *target, const Kernel *wanted)
{
    for (const Kernel *const *kernel = target->kernels; *kernel; kernel++)
        if (*kernel == wanted)
            return true;
    return false;
}

static Match match_for(const Match *match, const PlanTarget *variant)
{
    PlanOptions *options = duplicate(match->cx, match->options, sizeof *options);
    options->target = variant;
    Match own = *match;
    own.options = options;
    return own;
}

/* Tables are padded to whole tiles, so one may be the start of the other. */
static bool start_alike(const Argument *a, const Argument *b)
{
    return a->dtype == b->dtype && a->use == b->use && a->storage->space == SPACE_CONSTANT &&
           memcmp(a->storage->data, b->storage->data, (size_t)smaller(a->bytes, b->bytes)) == 0;
}

static bool is_own_constant(const Argument *argument, int first_storage)
{
    return argument->storage->space == SPACE_CONSTANT && argument->storage->id >= first_storage;
}

/* Tiles of different widths have the same integer scales only if every proof succeeds. */
static bool may_be_equal_by_chance(const Context *cx, const Argument *table)
{
    return cx->replaces_weights && table->use == USE_SCALE && table->dtype == DTYPE_INT32;
}

static bool can_serve(const Context *cx, const Argument *known, const Argument *wanted,
                      int first_storage)
{
    if (wanted->use == USE_SCRATCH)
        return known->use == USE_SCRATCH;
    if (known->storage == wanted->storage)
        return strcmp(known->name, wanted->name) == 0;
    return is_own_constant(wanted, first_storage) && known->offset == 0 &&
           !may_be_equal_by_chance(cx, wanted) && known->bytes == known->storage->bytes &&
           start_alike(known, wanted) &&
           (known->bytes >= wanted->bytes || known->use != USE_WEIGHTS);
}

/* Keeps the longer of the two, and empties the other's storage. */
static void merge(Planner *planner, Argument *known, const Argument *wanted)
{
    Storage *spare = wanted->storage;
    if (spare == known->storage)
        return;
    if (wanted->bytes > known->bytes) {
        known->bytes = known->storage->bytes = wanted->bytes;
        known->storage->data = spare->data;
    } else if (spare->data && (size_t)spare->bytes > planner->spare_bytes) {
        planner->spare = (void *)spare->data;
        planner->spare_bytes = (size_t)spare->bytes;
    }
    *spare = (Storage){spare->space, .input = -1, .output = -1, .id = spare->id};
}

static bool is_taken(const Layer *layer, const char *name)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (strcmp(layer->arguments.items[i].name, name) == 0)
            return true;
    return false;
}

/* Returns the name that the argument has in the layer. */
static const char *adopt(LayerBuilder *builder, Argument wanted, int first_storage)
{
    Layer *layer = builder->layer;
    for (int i = 0; i < layer->arguments.count; i++) {
        Argument *known = &layer->arguments.items[i];
        if (can_serve(builder->planner->cx, known, &wanted, first_storage)) {
            merge(builder->planner, known, &wanted);
            return known->name;
        }
    }
    const char *plain = wanted.name;
    for (int number = 2; is_taken(layer, wanted.name); number++)
        wanted.name = format(builder->planner->cx, "%s_%d", plain, number);
    list_push(builder->planner->cx, &layer->arguments, wanted);
    return wanted.name;
}

static LayerVariant build_another(LayerBuilder *first, Match match)
{
    Planner *planner = first->planner;
    Layer *layer = first->layer;
    Layer own = {.type = layer->type, .rows = 1, .band = 1, .row_unit = 1, .overwritable = -1};
    LayerBuilder builder = {planner,
                            &own,
                            .result = first->result,
                            .may_reuse_spare = true,
                            .first = first,
                            .source = first->source};
    int first_storage = planner->plan->storages.count;
    match.packing = NULL; /* the first variant has filled it */
    match.kernel->build(&builder, &match);
    assert(own.actual_rows == layer->actual_rows && own.row_unit == layer->row_unit);

    Strings *passed = &own.call->arguments;
    for (int i = 0, next = 0; i < passed->count && next < own.arguments.count; i++)
        if (passed->items[i] && strcmp(passed->items[i], own.arguments.items[next].name) == 0)
            passed->items[i] = adopt(first, own.arguments.items[next++], first_storage);
    size_add_symbols(planner->cx, own.band, &layer->symbols);
    return (LayerVariant){own.call, own.band};
}

void layer_build_variants(LayerBuilder *builder, const Match *match)
{
    Layer *layer = builder->layer;
    for (const PlanTarget *const *target = match->options->target->variants; *target; target++) {
        LayerVariant variant = {0};
        Match own = match_for(match, *target);
        if (has_kernel(*target, match->kernel) && layer->call) {
            variant = build_another(builder, own);
        } else if (has_kernel(*target, match->kernel)) {
            match->kernel->build(builder, &own);
            variant = (LayerVariant){layer->call, layer->band};
        }
        list_push(match->cx, &layer->variants, variant);
    }
}
