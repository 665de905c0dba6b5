#include "target/c/flash.h"

#include <string.h>

#include "base/integer.h"
#include "plan/actual.h"
#include "plan/layer/failure.h"
#include "plan/module/carried.h"
#include "plan/module/training.h"
#include "target/c/diagnostics.h"
#include "target/c/flash_parts.h"
#include "target/c/loops.h"
#include "target/c/portable/dialect.h"
#include "target/passed_weights.h"

/* Bytes of code, at most. */
enum {
    OPENING_BYTES = 160, /* of the API, and to align the weights file */
    CALL_BYTES = 24,
    ARGUMENT_BYTES = 8,
    FIELD_BYTES = 8,
    TURN_BYTES = 48, /* to take part in a chain or a loop */
    THREADS_BYTES = 400,
    SLOT_BYTES = 16,
    STATE_BYTES = 32,     /* to reset one, and to save it */
    CLEARING_BYTES = 200, /* memset */
    SAVING_BYTES = 2000,  /* the functions of a state that varies */
    KEPT_TENSOR_BYTES = 48,
    CHECK_BYTES = 48, /* beside its message */
    CHECKPOINT_BYTES = 600,
    SELF_TEST_BYTES = 200,
    TESTED_TENSOR_BYTES = 160,
    CHECKSUM_BYTES = 48,
    PASSING_BYTES = 1200, /* to check weights that the program passes */
    NUMBER_BYTES = 32,    /* to read one, and to choose by it */
    ACCESSOR_BYTES = 80,
    DRIVER_BYTES = 3000,
    DEVICE_ARGUMENT_BYTES = 120,
};

bool tally_is_first(CodeTally *tally, const char *name)
{
    bool is_first = !table_get_named(&tally->counted, name);
    table_put_named(tally->cx, &tally->counted, name, tally);
    return is_first;
}

bool tally_is_for_least_core(const CodeTally *tally)
{
    return tally->isa->core == CORE_PORTABLE || !tally->isa->header;
}

static bool has_bands(const Layer *layer)
{
    return size_varies(layer->band) || layer->band < layer->rows;
}

static bool parameter_varies(const Parameter *parameter)
{
    return !parameter->symbol && !dtype_is_float(parameter->dtype) &&
           size_varies(parameter->value.integer);
}

/* Equal only for layers that share one function in the generated code. */
static const char *function_key(CodeTally *tally, const Layer *layer)
{
    Prelude prelude = {.isa = tally->isa, .text = text_new(tally->cx)};
    Printer printer = printer_new(tally->cx, &prelude), *p = &printer;
    print_line(p, "%s %d %lld", layer->kernel, layer->overwritable,
               has_bands(layer) ? (long long)layer->band : 0);
    for (int i = 0; i < layer->arguments.count; i++)
        print_line(p, "%s %d", layer->arguments.items[i].name, layer->arguments.items[i].dtype);
    for (int i = 0; layer->call && i < layer->call->parameters.count; i++) {
        const Parameter *parameter = &layer->call->parameters.items[i];
        if (parameter_varies(parameter))
            print_line(p, "%s %lld", parameter->name, (long long)parameter->value.integer);
        else
            print_line(p, "%s %s", parameter->name,
                       parameter->symbol ? parameter->symbol
                                         : c_literal(p->cx, parameter->dtype, parameter->value));
    }
    print_block(p, &layer->loops);
    return text_string(&p->text);
}

/* A shape with a size that varies is filled in on the stack, field by field. */
static void tally_varying_shape(CodeTally *tally, const Layer *layer)
{
    const KernelCall *call = layer->call;
    if (!layer->symbols.count && !layer->numbers.count && !shape_needs_relocation(tally->isa, call))
        return;
    tally->bytes += FIELD_BYTES * (int64_t)call->parameters.count;
    tally_copying(tally);
    tally_size(tally, layer->band);
    for (int i = 0; i < call->parameters.count; i++)
        if (parameter_varies(&call->parameters.items[i]))
            tally_size(tally, call->parameters.items[i].value.integer);
}

static void tally_function(CodeTally *tally, const Layer *layer)
{
    if (layer->call) {
        tally_kernel(tally, layer);
        tally_varying_shape(tally, layer);
    }
    tally->bytes += NUMBER_BYTES * (int64_t)layer->numbers.count;
    tally_loops(tally, &layer->loops);
}

static void tally_layer(CodeTally *tally, const Layer *layer)
{
    tally->bytes += CALL_BYTES + ARGUMENT_BYTES * (layer->arguments.count + layer->symbols.count) +
                    (layer->chain || has_bands(layer) ? TURN_BYTES : 0) +
                    (layer->threads > 1 ? THREADS_BYTES : 0);
    tally_size(tally, layer->actual_rows);
    if (layer->device) {
        tally->bytes += DEVICE_ARGUMENT_BYTES * (int64_t)(layer->arguments.count + 1);
    } else if (tally_is_first(tally, function_key(tally, layer))) {
        for (int copy = 0; copy < tally->copies; copy++)
            tally_function(tally, layer);
    }
}

static void tally_checks(CodeTally *tally, const Plan *plan)
{
    for (int i = 0; i < plan->checks.count; i++) {
        const Check *check = &plan->checks.items[i];
        tally->bytes += CHECK_BYTES + (int64_t)strlen(check_text(tally->cx, check));
    }
}

static void tally_steps(CodeTally *tally, const Plan *plan)
{
    for (int i = 0; i < plan->steps.count; i++)
        if (plan_step_layer(plan, i))
            tally_layer(tally, plan_step_layer(plan, i));
        else
            tally->bytes += TURN_BYTES;
}

static void tally_sizes(CodeTally *tally, const Plan *plan)
{
    SizeSteps steps = plan_size_steps(tally->cx, plan);
    for (int i = 0; i < steps.count; i++)
        if (steps.items[i]->kind == SIZE_REQUIRED) {
            tally_size(tally, steps.items[i]->requirement->left);
            tally_size(tally, steps.items[i]->requirement->right);
        }
    for (int i = 0; plan->takes_shapes && i < plan->outputs.count; i++)
        for (int axis = 0; axis < plan->outputs.items[i].type.rank; axis++) {
            tally->bytes += FIELD_BYTES;
            tally_size(tally, plan->outputs.items[i].type.dims[axis]);
        }
}

static void tally_entry(CodeTally *tally, const Plan *plan)
{
    tally_steps(tally, plan);
    tally_checks(tally, plan);
    tally_sizes(tally, plan);
    int64_t each = SLOT_BYTES + (tally->cx->replaces_weights ? ACCESSOR_BYTES : 0);
    tally->bytes += each * (plan->inputs.count + plan->outputs.count);
}

/* Returns the bytes of its data. */
static int64_t tally_self_test(CodeTally *tally, const Plan *plan, const KnownAnswer *known)
{
    int64_t data = 0;
    tally->bytes +=
        SELF_TEST_BYTES + TESTED_TENSOR_BYTES * (int64_t)(plan->inputs.count + plan->outputs.count);
    for (int i = 0; i < plan->storages.count; i++)
        tally->bytes += plan->storages.items[i]->data ? CHECKSUM_BYTES : 0;
    for (int i = 0; i < plan->inputs.count; i++)
        data += type_bytes(known->patterns[i].type);
    for (int i = 0; i < plan->outputs.count; i++) {
        data += type_bytes(known->outputs[i].type);
        tally_arithmetic(tally, known->outputs[i].type.dtype);
    }
    return data;
}

/* Returns the bytes of the constants and the first states. */
static int64_t tally_data(CodeTally *tally, const Plan *plan)
{
    int64_t constants = plan->constant_bytes;
    for (int i = 0; i < plan->storages.count; i++) {
        const Storage *storage = plan->storages.items[i];
        if (storage->carried)
            tally->bytes += STATE_BYTES + KEPT_TENSOR_BYTES +
                            (tally_is_first(tally, "memset") ? CLEARING_BYTES : 0);
        if (!storage->data || (storage->carried && !storage_has_data(storage)))
            continue;
        constants += storage->space == SPACE_STATE ? storage->bytes : 0;
        tally->bytes += round_up(storage->bytes, plan->alignment) - storage->bytes +
                        (storage->space == SPACE_STATE ? STATE_BYTES : 0);
    }
    return constants;
}

static int count_instruction_sets(const PlanTarget *target)
{
    int count = 1;
    while (target->variants && target->variants[count])
        count++;
    return count;
}

FlashUse c_flash_use(Context *cx, const Plan *plan, const PlanTarget *target,
                     const EmitOptions *options)
{
    CodeTally tally = {cx, isa_of(target), .bytes = OPENING_BYTES,
                       .copies = count_instruction_sets(target)};
    int64_t constants = tally_data(&tally, plan);
    tally.bytes += state_facts(plan).varies ? SAVING_BYTES : 0;
    tally_arithmetic(&tally, DTYPE_INT32);
    tally_entry(&tally, plan);
    for (int i = 0; options->module && i < options->module->entries.count; i++) {
        tally.bytes += OPENING_BYTES;
        tally_entry(&tally, options->module->entries.items[i].plan);
    }
    if (options->module && options->module->step) {
        tally_steps(&tally, options->module->step->plan);
        tally.bytes += CHECKPOINT_BYTES;
    }
    if (plan->state_bytes || options->device || options->known_answer)
        tally_copying(&tally);
    tally.bytes += options->device ? DRIVER_BYTES : 0;
    if (options->known_answer)
        constants += tally_self_test(&tally, plan, options->known_answer);
    if (cx->replaces_weights) {
        tally.bytes += PASSING_BYTES;
        constants += passed_weights_overhead(constants);
    }
    return (FlashUse){constants, tally.bytes};
}
