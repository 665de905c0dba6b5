#include "target/calyx/reference.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "target/calyx/range.h"

/* Fills memory that the float model has not written. As a float it is a NaN that nothing makes. */
enum { UNWRITTEN = 0xff };

/* The first overflow. Later ones may only follow from it. */
typedef struct {
    const Layer *layer; /* NULL if there is none */
    int64_t run;
    const char *what;
} Overflow;

struct Reference {
    Context *cx;
    const Design *design;
    uint8_t **memories; /* by storage id */
    double *errors;     /* by layer: the largest so far */
    Overflow overflow;
    Excess worst; /* of all layers and runs */
    int64_t run;
    int step; /* the next; past the last once the two have taken different paths */
    int depth;
    struct {
        int begin;
        int32_t trip;
    } loops[MAX_NESTING];
};

bool reference_watches(const Argument *argument)
{
    return argument->written && argument->bytes && dtype_is_float(argument->dtype);
}

static bool has_watch(const Layer *layer)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (reference_watches(&layer->arguments.items[i]))
            return true;
    return false;
}

static void find_float(const Expr *expr, void *found)
{
    *(bool *)found |= dtype_is_float(expr->dtype);
}

Reference *reference_new(Context *cx, const Design *design)
{
    const Plan *plan = design->plan;
    bool needed = false;
    for (int i = 0; i < plan->layers.count; i++) {
        needed |= has_watch(plan->layers.items[i]);
        block_visit(&plan->layers.items[i]->loops, find_float, &needed);
    }
    if (!needed)
        return NULL;
    Reference *reference = NEW(cx, Reference);
    *reference = (Reference){cx, design, NEW_ARRAY(cx, uint8_t *, plan->storages.count),
                             .errors = NEW_ARRAY(cx, double, plan->layers.count)};
    for (int id = 0; id < plan->storages.count; id++)
        reference->memories[id] = allocate(cx, 1, (size_t)plan->storages.items[id]->bytes);
    return reference;
}

void reference_start(Reference *reference, int64_t run, const void *const *inputs)
{
    const Plan *plan = reference->design->plan;
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        const void *given = storage->input >= 0 ? inputs[storage->input] : storage->data;
        if (given)
            memcpy(reference->memories[id], given, (size_t)storage->bytes);
        else
            memset(reference->memories[id], dtype_is_float(storage->dtype) ? UNWRITTEN : 0,
                   (size_t)storage->bytes);
    }
    reference->step = reference->depth = 0;
    reference->run = run;
}

/* Goes to the start of the innermost loop's next trip, or past its end. */
static void next_trip(Reference *reference)
{
    const Plan *plan = reference->design->plan;
    int begin = reference->loops[reference->depth - 1].begin;
    int32_t trip = reference->loops[reference->depth - 1].trip++;
    const PlanLoop *loop = plan->steps.items[begin].loop;
    reference->step = begin + 1;
    if (trip < loop->trips && (!loop->condition || reference->memories[loop->condition->id][0])) {
        memcpy(reference->memories[loop->counter->id], &trip, sizeof trip);
        return;
    }
    while (plan->steps.items[reference->step++].loop != loop)
        continue;
    reference->depth--;
}

/* -1 after the last. */
static int next_layer(Reference *reference)
{
    const Plan *plan = reference->design->plan;
    while (reference->step < plan->steps.count) {
        const Step *step = &plan->steps.items[reference->step];
        if (step->kind == STEP_LAYER) {
            reference->step++;
            return step->layer;
        }
        if (step->kind == STEP_LOOP_BEGIN) {
            reference->loops[reference->depth].begin = reference->step;
            reference->loops[reference->depth++].trip = 0;
        }
        next_trip(reference);
    }
    return -1;
}

static const char *real_text(Context *cx, double real)
{
    return isnan(real) ? "a NaN" : isinf(real) ? "an infinity" : format(cx, "%g", real);
}

static void note_overflow(Reference *reference, const Layer *layer, Excess excess, const char *what)
{
    if (!excess.bits)
        return;
    reference->worst = excess_larger(reference->worst, excess);
    if (!reference->overflow.layer)
        reference->overflow = (Overflow){
            layer, reference->run,
            format(reference->cx, "%s %s", what, real_text(reference->cx, excess.value))};
}

static double real_of_word(const Placement *placement, const int64_t *words, int64_t position)
{
    return number_decode(placement->number, words[placement_word(placement, position)]).real;
}

/* Whether a value is the least or the greatest that its format has. */
static bool is_extreme(Number number, double real)
{
    double step = ldexp(1, -number.fraction), limit = ldexp(1, number_integer_bits(number) - 1);
    return real <= -limit || real >= limit - step;
}

/* Rounding alone can take the hardware out of range, as when it makes a divisor 0. */
static void note_saturation(Reference *reference, const Layer *layer, double real)
{
    Excess excess = {real, number_integer_bits(reference->design->number)};
    note_overflow(reference, layer, excess, "through rounding, it saturates at");
}

/* Returns a value at which the hardware saturated although floats are in range, or NaN. */
static double compare(Reference *reference, int layer, const Storage *storage, const int64_t *words)
{
    static const uint8_t unwritten[] = {UNWRITTEN, UNWRITTEN, UNWRITTEN, UNWRITTEN,
                                        UNWRITTEN, UNWRITTEN, UNWRITTEN, UNWRITTEN};
    const Design *design = reference->design;
    const Placement *placement = &design->placements[storage->id];
    size_t size = dtype_size(storage->dtype);
    Excess excess = {0};
    double saturated = NAN, step = ldexp(1, -placement->number.fraction);
    for (int64_t i = 0, count = type_count(placement->type); i < count; i++) {
        const uint8_t *element = reference->memories[storage->id] + (size_t)i * size;
        if (memcmp(element, unwritten, size) == 0)
            continue;
        double exact = value_load(storage->dtype, element).real;
        double found = real_of_word(placement, words, i), error = fabs(found - exact);
        if (!number_holds(placement->number, exact))
            excess = excess_larger(excess, excess_in_memory(design, placement, exact));
        else if (is_extreme(placement->number, found) && error > 2 * step)
            saturated = found;
        reference->errors[layer] = fmax(reference->errors[layer], error);
    }
    note_overflow(reference, design->plan->layers.items[layer], excess, "in floats it reaches");
    return saturated;
}

/* Once the two have taken different paths, only the hardware's own values are left to go by. */
static void look_for_saturation(Reference *reference, const Layer *layer,
                                const int64_t *const *words)
{
    for (int i = 0; i < layer->arguments.count; i++) {
        const Placement *placement =
            &reference->design->placements[layer->arguments.items[i].storage->id];
        for (int64_t at = 0; words[i] && at < type_count(placement->type); at++)
            if (is_extreme(placement->number, real_of_word(placement, words[i], at)))
                note_saturation(reference, layer, real_of_word(placement, words[i], at));
    }
}

int32_t reference_failed_check(const Reference *reference)
{
    const Storage *failure = reference->design->plan->failure;
    return failure ? (int32_t)value_load(DTYPE_INT32, reference->memories[failure->id]).integer : 0;
}

static void follow_layer(Context *cx, Reference *reference, int index, const int64_t *const *words)
{
    const Layer *layer = reference->design->plan->layers.items[index];
    Excess inside = range_evaluate(cx, reference->design, layer, reference->memories);
    if (reference_failed_check(reference))
        return;
    double saturated = NAN; /* which fmax passes over */
    for (int i = 0; i < layer->arguments.count; i++)
        if (words[i])
            saturated = fmax(
                saturated, compare(reference, index, layer->arguments.items[i].storage, words[i]));
    note_overflow(reference, layer, inside, "in floats a value inside it reaches");
    if (!isnan(saturated))
        note_saturation(reference, layer, saturated);
}

void reference_follow(Context *cx, Reference *reference, int layer, const int64_t *const *words)
{
    const Plan *plan = reference->design->plan;
    if (reference_failed_check(reference)) /* nothing after that means anything */
        return;
    if (next_layer(reference) == layer) {
        follow_layer(cx, reference, layer, words);
        return;
    }
    reference->step = plan->steps.count;
    look_for_saturation(reference, plan->layers.items[layer], words);
}

static const char *advice(const Reference *reference)
{
    Context *cx = reference->cx;
    Number number = reference->design->number;
    Excess worst = reference->worst;
    if (!isfinite(worst.value))
        return format(cx,
                      "  help: the model reaches %s, which no --fixed-point format holds; change "
                      "its inputs, or use another target",
                      real_text(cx, worst.value));
    if (worst.bits == number_integer_bits(number))
        return "  help: give --fixed-point more fraction bits";
    return number_advice_for_bits(cx, number, worst.bits);
}

void reference_require_range(Context *cx, const Reference *reference, const RunRequest *request)
{
    Overflow overflow = reference->overflow;
    if (!overflow.layer)
        return;
    const char *when = request->runs > 1 ? format(cx, ", in run %" PRId64 " of %" PRId64,
                                                  overflow.run + 1, request->runs)
                                         : "";
    fail_at(cx, layer_origin(cx, overflow.layer), "it overflows %s: %s%s\n%s",
            number_name(cx, reference->design->number), overflow.what, when, advice(reference));
}

void reference_report(const Reference *reference, json_t *fields, json_t *layer_fields)
{
    const Plan *plan = reference->design->plan;
    for (int i = 0; i < plan->layers.count; i++) {
        if (!has_watch(plan->layers.items[i]))
            continue;
        json_object_set_new(fields, "fixed_point",
                            json_string(number_name(reference->cx, reference->design->number)));
        json_t *layer = json_array_get(layer_fields, (size_t)i);
        json_object_set_new(layer, "error", json_real(reference->errors[i]));
        json_object_set_new(layer, "overflow", json_false());
    }
}
