/* The part of the generated C that stops a run whose check has failed. */
#include <inttypes.h>

#include "target/c/passing.h"

void print_failure_clearing(Printer *p, const Plan *plan)
{
    if (!plan->failure)
        return;
    print_line(p, "int32_t *failure = (int32_t *)(memory + %" PRId64 ");", plan->failure->offset);
    print_line(p, "*failure = 0; /* or the number of a check that did not hold */");
}

void print_weights_test(Printer *p, const Emitter *emitter)
{
    if (!emitter->weights_are_wrong)
        return;
    const char *upper = upper_case(p->cx, emitter->model);
    print_line(p, "if (%s)", emitter->weights_are_wrong);
    print_line(p, "    return %s_STATUS_WRONG_WEIGHTS;", upper);
}

void print_processor_test(Printer *p, const Emitter *emitter)
{
    Extensions needed = sections_requirements(p->cx, emitter->sections);
    for (int i = 0; i < needed.count; i++) {
        print_line(p, "if (!%s)", needed.items[i]->test);
        print_line(p, "    return %s_STATUS_WRONG_PROCESSOR;", upper_case(p->cx, emitter->model));
    }
}

static const char *status_text(Printer *p, const Emitter *emitter, const Layer *layer)
{
    const char *upper = upper_case(p->cx, emitter->model);
    const Check *checks = emitter->plan->checks.items + layer->first_check;
    int of_indices = 0;
    while (of_indices < layer->check_count && checks[of_indices].kind == CHECK_INDEX)
        of_indices++;
    const char *index = status_name(p->cx, upper, CHECK_INDEX);
    const char *assertion = status_name(p->cx, upper, CHECK_ASSERTION);
    if (of_indices == 0 || of_indices == layer->check_count)
        return of_indices ? index : assertion;
    return format(p->cx, "*failure <= %d ? %s : %s", layer->first_check + of_indices, index,
                  assertion);
}

void print_failure_test(Printer *p, const Emitter *emitter, const Layer *layer)
{
    if (!layer->check_count)
        return;
    print_line(p, "if (*failure)");
    print_line(p, "    return %s;", status_text(p, emitter, layer));
}

static const char *failure_in_arena(Printer *p, const Plan *plan)
{
    return format(p->cx, "*(const int32_t *)((const unsigned char *)arena + %" PRId64 ")",
                  plan->failure->offset);
}

void print_failure_function(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\nconst char *%s_failure(const void *arena)\n{", emitter->options->name);
    p->indent = 4;
    if (emitter->weights_are_wrong) {
        print_line(p, "if (%s)", emitter->weights_are_wrong);
        print_line(p, "    return \"%s.weights is from another compilation\";", emitter->model);
    }
    Extensions needed = sections_requirements(p->cx, emitter->sections);
    for (int i = 0; i < needed.count; i++) {
        print_line(p, "if (!%s)", needed.items[i]->test);
        print_line(p, "    return \"%s\";", needed.items[i]->refusal);
    }
    if (emitter->passing && plan->failure) {
        print_line(p, "if (%s == %d)", failure_in_arena(p, plan), FAILURE_OF_WEIGHTS);
        print_line(
            p, "    return \"the weights are missing, misaligned, damaged, or for other code\";");
    }
    if (plan->failure && plan->checks.count)
        print_failure_texts(p, plan, failure_in_arena(p, plan));
    if (!plan->failure)
        print_line(p, "(void)arena; /* no data can make this model fail */");
    print_line(p, "return \"\";");
    print_close(p);
    if (emitter->passing)
        print_passed_accessors(p, emitter);
}
