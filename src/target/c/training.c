/* The part of the generated API that trains. */
#include "plan/module/training.h"

#include <inttypes.h>

#include "target/c/emitter.h"

static const TrainingStep *step_of(const Emitter *emitter)
{
    return emitter->options->module->step;
}

static bool has_classes(const Emitter *emitter)
{
    return step_of(emitter)->about->loss == LOSS_CROSS_ENTROPY;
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
                   step_of(emitter)->about->classes - 1);
    else
        print_line(p, " * `target` holds the real values that output_0 should have. */");
    print_step_signature(p, emitter, ");");
    print_line(p, "\n#define %s_CHECKPOINT_BYTES %" PRId64 "\n", upper,
               training_checkpoint_bytes(step_of(emitter)));
    print_line(p,
               "/* Passes a checkpoint to `write` piece by piece. Stops at a result other than 0, "
               "and returns it. */");
    print_save_signature(p, emitter, ";");
    print_line(p, "/* Returns 0; or 1, changing nothing, if it is damaged or from another model or "
                  "scheme. */");
    print_line(p, "int %s_load(void *state, const void *checkpoint);", name);
}

/* Returns the step's argument for the label. */
static const char *print_label(Printer *p, const Emitter *emitter)
{
    const TrainingStep *step = step_of(emitter);
    if (!has_classes(emitter)) {
        const Storage *slot = training_label(step)->storage;
        print_line(p, "/* A copy, since `target` may be an input that the step overwrites. */");
        print_line(p, "float *wanted = (float *)((unsigned char *)arena + %" PRId64 ");",
                   slot->offset);
        print_line(p, "memmove(wanted, target, %" PRId64 ");", slot->bytes);
        return "wanted";
    }
    if (step->plan->failure)
        print_line(p,
                   "*(int32_t *)((unsigned char *)arena + %" PRId64 ") = 0; /* no failure yet */",
                   step->plan->failure->offset);
    print_line(p, "if (label < 0 || label >= %" PRId64 ")\n        return -1;",
               step->about->classes);
    return "&label";
}

/* NAME_train_step gives the step's entry the form that suits its callers. */
static void print_step(Printer *p, const Emitter *emitter)
{
    Emitter step = emitter_renamed(emitter, format(p->cx, "%s_step", emitter->options->name));
    step.plan = step_of(emitter)->plan;
    text_add(&p->text, "\n/* Its last inputs are the label and the rate, and its last output is "
                       "the loss. */\nstatic ");
    print_run(p, &step);

    text_add(&p->text, "\n");
    print_step_signature(p, emitter, ")\n{");
    p->indent = 4;
    Strings arguments = {0};
    list_push(p->cx, &arguments, "arena, state");
    for (int i = 0; i < emitter->plan->inputs.count; i++)
        list_push(p->cx, &arguments, format(p->cx, "input_%d", i));
    const char *label = print_label(p, emitter);
    list_push(p->cx, &arguments, format(p->cx, "%s, &rate", label));
    for (int i = 0; i < emitter->plan->outputs.count; i++)
        list_push(p->cx, &arguments, format(p->cx, "output_%d", i));
    list_push(p->cx, &arguments, "&loss");
    print_line(p, "float loss = 0;");
    print_list(p, format(p->cx, "int status = %s_run(", step.options->name), arguments, ");");
    print_line(p, "return status ? -1 : loss;");
    print_close(p);
}

static void print_layout(Printer *p, const Emitter *emitter)
{
    const TrainingStep *step = step_of(emitter);
    Strings parts = {0};
    for (int i = 0; i < step->states.count; i++)
        list_push(p->cx, &parts,
                  format(p->cx, "{%" PRId64 ", %" PRId64 "}", step->states.items[i]->offset,
                         step->states.items[i]->bytes));
    text_add(&p->text, "\n");
    print_list(p, "static const uint32_t checkpoint_parts[][2] = {", parts, "};");
    print_line(p,
               "static const CheckpointLayout checkpoint_layout = {\n    %s, %" PRId64
               ", checkpoint_parts, %d};\n",
               emitter->data_addresses[step->checkpoint_head->id], step->checkpoint_head->bytes,
               parts.count);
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
