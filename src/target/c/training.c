/* The part of the generated API that trains. */
#include "plan/module/training.h"

#include <inttypes.h>

#include "target/c/emitter.h"

static bool has_classes(const Emitter *emitter)
{
    return emitter->plan->training->about->loss == LOSS_CROSS_ENTROPY;
}

static void print_step_signature(Printer *p, const Emitter *emitter, const char *tail)
{
    Strings parameters = run_parameters(emitter);
    list_push(p->cx, &parameters, has_classes(emitter) ? "int32_t label" : "const float *target");
    list_push(p->cx, &parameters, "float rate");
    print_list(p, format(p->cx, "float %s_train_step(", emitter->options->name), parameters, tail);
}

static void print_save_signature(Printer *p, const Emitter *emitter, const char *tail)
{
    print_line(p,
               "int %s_save(const void *state, int (*write)(void *user, const void *bytes, "
               "size_t count),\n    void *user)%s",
               emitter->options->name, tail);
}

void print_training_declarations(Printer *p, const Emitter *emitter, const char *upper)
{
    const char *name = emitter->options->name;
    print_line(
        p,
        "\n/* Runs the model as %s_run does, then takes one step of gradient descent on "
        "the weights in\n * `state`. Returns the loss before the step, or -1 where a run would "
        "return a status.",
        name);
    if (has_classes(emitter))
        print_line(p, " * A label outside 0 to %" PRId64 " changes nothing, and returns -1. */",
                   emitter->plan->training->about->classes - 1);
    else
        print_line(p, " * `target` holds the real values that output_0 should have. */");
    print_step_signature(p, emitter, ");");
    print_line(p, "\n#define %s_CHECKPOINT_BYTES %" PRId64 "\n", upper,
               training_checkpoint_bytes(emitter->plan->training));
    print_line(p,
               "/* Passes a checkpoint to `write` piece by piece. Stops at a result other than 0, "
               "and returns it. */");
    print_save_signature(p, emitter, ";");
    print_line(p, "/* Returns 0; or 1, changing nothing, if it is damaged or from another model or "
                  "scheme. */");
    print_line(p, "int %s_load(void *state, const void *checkpoint);", name);
}

static void print_step(Printer *p, const Emitter *emitter)
{
    const PlanTraining *training = emitter->plan->training;
    text_add(&p->text, "\n");
    print_step_signature(p, emitter, ")");
    print_body_opening(p, emitter, true);
    print_weights_test(p, emitter, true);
    if (has_classes(emitter))
        print_line(p, "if (label < 0 || label >= %" PRId64 ")\n        return -1;",
                   training->about->classes);
    print_line(p, "memmove(memory + %" PRId64 ", %s, %" PRId64 ");",
               training->label.storage->offset, has_classes(emitter) ? "&label" : "target",
               training->label.storage->bytes);
    print_line(p, "memcpy(memory + %" PRId64 ", &rate, sizeof rate);",
               training->rate.storage->offset);
    print_steps(p, emitter, true);
    print_line(p, "return *(float *)(memory + %" PRId64 ");", training->loss.storage->offset);
    print_close(p);
}

static void print_layout(Printer *p, const Emitter *emitter)
{
    const PlanTraining *training = emitter->plan->training;
    Strings parts = {0};
    for (int i = 0; i < training->states.count; i++)
        list_push(p->cx, &parts,
                  format(p->cx, "{%" PRId64 ", %" PRId64 "}", training->states.items[i]->offset,
                         training->states.items[i]->bytes));
    text_add(&p->text, "\n");
    print_list(p, "static const uint32_t checkpoint_parts[][2] = {", parts, "};");
    print_line(p,
               "static const CheckpointLayout checkpoint_layout = {\n    %s, %" PRId64
               ", checkpoint_parts, %d};\n",
               emitter->data_addresses[training->checkpoint_head->id],
               training->checkpoint_head->bytes, parts.count);
}

void print_training(Printer *p, const Emitter *emitter)
{
    prelude_need_file(p->prelude, "checkpoint.h");
    print_step(p, emitter);
    print_layout(p, emitter);
    print_save_signature(p, emitter, "");
    print_line(p, "{\n    return save_checkpoint(&checkpoint_layout, (const uint8_t *)state, "
                  "write, user);\n}\n");
    print_line(p, "int %s_load(void *state, const void *checkpoint)", emitter->options->name);
    print_line(p, "{\n    return load_checkpoint(&checkpoint_layout, (uint8_t *)state, (const "
                  "uint8_t *)checkpoint);\n}");
}
