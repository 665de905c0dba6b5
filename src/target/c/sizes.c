/* The part of the generated C that takes, checks and hands back the sizes of a run. */
#include <inttypes.h>

#include "loop/size.h"
#include "target/c/emitter.h"
#include "target/c/loops.h"

const char *c_size(Printer *p, Size size)
{
    return c_expression(p, size_expr(p->cx, size));
}

static void print_shape_members(Printer *p, const char *side, Slots slots)
{
    for (int i = 0; i < slots.count; i++)
        if (slots.items[i].type.rank)
            print_line(p, "    int32_t %s_%d[%d];", side, i, slots.items[i].type.rank);
}

void print_shapes_type(Printer *p, const Emitter *emitter)
{
    if (!emitter->plan->takes_shapes)
        return;
    print_line(p,
               "/* Fill in the inputs' sizes; a run fills in the outputs'. Every tensor is dense "
               "and row-major at\n * these sizes. The _COUNT and _DIM_ macros give the largest. "
               "*/\ntypedef struct {");
    print_shape_members(p, "input", emitter->plan->inputs);
    print_shape_members(p, "output", emitter->plan->outputs);
    print_line(p, "} %s_shapes;\n", emitter->options->name);
}

static void print_refusal(Printer *p, const Emitter *emitter, const SizeStep *step,
                          const char *condition)
{
    const Check *check = &emitter->plan->checks.items[step->check];
    prelude_need_file(p->prelude, "refuse_run.h");
    print_line(p, "if (%s)", condition);
    print_line(p, "    return refuse_run(failure, %d, %s);", step->check + 1,
               status_name(p->cx, upper_case(p->cx, emitter->model), check->kind));
}

/* The value is tested in its own type, before it becomes an int. */
static void print_taken(Printer *p, const Emitter *emitter, const SizeStep *step, const char *value)
{
    const Symbol *symbol = size_as_symbol(p->cx, step->size);
    if (step->kind != SIZE_GIVEN)
        print_line(p, "INGOT_SIZE_LEARNED(%d, %s);", step->check + 1, value);
    if (!symbol) {
        print_refusal(p, emitter, step, format(p->cx, "%s != %" PRId64, value, step->size));
        return;
    }
    print_refusal(p, emitter, step,
                  format(p->cx, "%s < %" PRId64 " || %s > %" PRId64, value, symbol->range.low,
                         value, symbol->range.high));
    print_line(p, "const int %s = (int)%s;", symbol->identifier, value);
    print_line(p, "(void)%s;", symbol->identifier);
}

static void print_required(Printer *p, const Emitter *emitter, const SizeStep *step)
{
    const Requirement *requirement = step->requirement;
    print_refusal(p, emitter, step,
                  format(p->cx, "%s %s %s", c_operand(p, size_expr(p->cx, requirement->left)),
                         requirement->is_equality ? "!=" : ">",
                         c_operand(p, size_expr(p->cx, requirement->right))));
}

void print_size_step(Printer *p, const Emitter *emitter, const SizeStep *step)
{
    switch (step->kind) {
    case SIZE_GIVEN:
        print_taken(p, emitter, step,
                    format(p->cx, "shapes->input_%d[%d]", step->input, step->axis));
        break;
    case SIZE_LEARNED:
        print_line(p, "\n    /* A size that the data decides. */");
        print_taken(p, emitter, step, format(p->cx, "*(%s)", c_address(p, emitter, &step->value)));
        break;
    case SIZE_REQUIRED:
        print_required(p, emitter, step);
        break;
    }
}

void print_output_shapes(Printer *p, const Plan *plan)
{
    for (int i = 0; plan->takes_shapes && i < plan->outputs.count; i++)
        for (int axis = 0; axis < plan->outputs.items[i].type.rank; axis++)
            print_line(p, "shapes->output_%d[%d] = %s;", i, axis,
                       c_size(p, plan->outputs.items[i].type.dims[axis]));
}
