/* The comment that opens NAME.c: what the model is, and where in the file to find it. */
#include "target/c/emitter.h"

enum { MOST_LISTED = 16 };

static void print_omitted(Printer *p, const Emitter *emitter, int count)
{
    if (count > MOST_LISTED)
        print_line(p, " *   and %d more, which %s.json lists", count - MOST_LISTED, emitter->model);
}

static void print_slots(Printer *p, const Emitter *emitter, const char *side, Slots slots)
{
    for (int i = 0; i < slots.count && i < MOST_LISTED; i++) {
        const Slot *slot = &slots.items[i];
        print_line(p, " *   %-10s %-24s %s", format(p->cx, "%s_%d", side, i),
                   type_text(p->cx, type_with_dtype(slot->type, slot->storage->dtype)),
                   c_comment_text(p->cx, slot->name));
    }
    print_omitted(p, emitter, slots.count);
}

static void print_entry(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, " *\n * %s_run", emitter->options->name);
    print_slots(p, emitter, "input", plan->inputs);
    int called = 0;
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = plan_step_layer(plan, step);
        int position = plan->steps.items[step].layer;
        if (layer && called++ < MOST_LISTED)
            print_line(p, " *   %-10s %-24s %s, by %s", format(p->cx, "layer %d", position),
                       type_text(p->cx, layer->type), emitter->functions[position], layer->kernel);
    }
    print_omitted(p, emitter, called);
    print_slots(p, emitter, "output", plan->outputs);
}

void print_overview(Printer *p, const Emitter *emitters, int count)
{
    print_line(p,
               "/* In order: the kernels, which are general; a function for each layer, which "
               "equal layers share;\n"
               " * the constants; and last the functions of %s.h, which are the place to start "
               "reading.",
               emitters->model);
    for (int i = 0; i < count; i++)
        if (i > 0 && emitters[i].plan == emitters->plan)
            print_line(p, " *\n * %s_run is the same as %s_run.", emitters[i].options->name,
                       emitters->model);
        else
            print_entry(p, &emitters[i]);
    print_line(p, " */\n");
}
