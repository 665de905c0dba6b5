/* NAME.h: the generated API. */
#include "plan/module/carried.h"
#include "plan/module/training.h"
#include "target/c/device.h"
#include "target/c/diagnostics.h"
#include "target/c/passing.h"
#include "target/c/state.h"
#include "target/macros.h"

Strings run_parameters(const Emitter *emitter)
{
    Context *cx = emitter->cx;
    const Plan *plan = emitter->plan;
    Strings parameters = {0};
    list_push(cx, &parameters, "void *arena");
    if (plan->state_bytes)
        list_push(cx, &parameters, "void *state");
    if (emitter->passing)
        list_push(cx, &parameters, "const void *weights");
    if (emitter->options->device)
        list_push(cx, &parameters, format(cx, "%s_device *device", emitter->options->name));
    if (plan->takes_shapes)
        list_push(cx, &parameters, format(cx, "%s_shapes *shapes", emitter->options->name));
    add_slot_pointers(cx, &parameters, plan, true);
    return parameters;
}

void print_run_signature(Printer *p, const Emitter *emitter, const char *tail)
{
    Strings parameters = run_parameters(emitter);
    print_list(p, format(p->cx, "int %s_run(", emitter->options->name), parameters, tail);
}

static void print_entry(Printer *p, const Emitter *emitter)
{
    const char *name = emitter->options->name;
    if (emitter->plan->takes_shapes)
        text_add(&p->text, "\n");
    print_shapes_type(p, emitter);
    print_line(p, "\n/* A signature of the model. It shares the arena%s with the others. */",
               emitter->plan->state_bytes ? ", the state and the weights" : " and the weights");
    print_run_signature(p, emitter, ");");
    print_line(p, "const char *%s_failure(const void *arena);", name);
    print_slot_declarations(p, emitter->plan, name);
    if (emitter->passing)
        print_accessor_declarations(p, emitter);
    print_port_macros(p, emitter->plan, upper_case(p->cx, name));
}

static void print_thread_declarations(Printer *p, const Plan *plan, const char *name)
{
    if (plan->threads < 2)
        return;
    print_line(p, "\n#define %s_MAX_THREADS %d", upper_case(p->cx, name), plan->threads);
    print_line(p,
               "/* Later runs from this thread use at most so many threads; at first, one for each "
               "processor. This\n * is OpenMP's own setting, which OMP_NUM_THREADS gives too. */");
    print_line(p, "void %s_set_threads(int count);", name);
}

const char *emit_header(const Emitter *emitters, int count)
{
    const Emitter *emitter = emitters;
    Printer printer = printer_new(emitter->cx, NULL), *p = &printer;
    const Plan *plan = emitter->plan;
    const char *name = emitter->options->name, *upper = upper_case(p->cx, name);
    const TrainingStep *step = training_step(emitter->options->module);
    print_banner(p, emitter->options);
    print_line(p, "#ifndef INGOT_MODEL_%s_H\n#define INGOT_MODEL_%s_H\n\n%s#include <stdint.h>\n",
               name, name,
               step || emitter->passing || state_facts(plan).varies ? "#include <stddef.h>\n" : "");
    print_macros(p, plan, upper);
    print_status_macros(p, upper);
    bool varies = false;
    for (int i = 0; i < count; i++)
        varies |= emitters[i].plan->varies;
    if (varies)
        print_size_status_macros(p, upper);
    if (sections_requirements(p->cx, emitter->sections).count)
        print_processor_status_macro(p, upper);
    print_line(p, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    print_device_declarations(p, emitter);
    print_shapes_type(p, emitter);
    if (emitter->passing)
        print_passed_declarations(p, emitter);
    if (plan->state_bytes)
        print_state_declarations(p, emitter);
    print_line(p, "/* Returns 0, or a status; the outputs then mean nothing. The arena needs no "
                  "initial contents.\n"
                  " * Each input and output is either its own slot, or memory apart from the arena "
                  "and from the\n * outputs. */");
    print_run_signature(p, emitter, ");");
    print_line(p, "\n/* After a run in this arena: the layer that failed and why, or \"\". */");
    print_line(p, "const char *%s_failure(const void *arena);", name);
    print_line(p, "\n/* Slots inside the arena, for callers with no memory to spare. A run may "
                  "overwrite its inputs\n"
                  " * there. */");
    print_slot_declarations(p, plan, name);
    if (emitter->passing)
        print_accessor_declarations(p, emitter);
    print_thread_declarations(p, plan, name);
    print_diagnostics_declarations(p, emitter);
    if (step)
        print_training_declarations(p, emitter, upper);
    for (int i = 1; i < count; i++)
        print_entry(p, &emitters[i]);
    print_line(p, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
    return text_string(&p->text);
}
