#include "target/macros.h"

#include <inttypes.h>
#include <math.h>

/* An initialiser, so that the names take no memory in a program that does not use them. */
static void print_class_macros(Printer *p, const char *prefix, const Classes *classes)
{
    print_line(p, classes->are_indexed ? "/* Each element is a position among these classes. */"
                                       : "/* Each row has a score for each of these classes. */");
    print_line(p, "#define %s_CLASS_COUNT %d", prefix, classes->count);
    print_line(p, "#define %s_CLASSES { \\", prefix);
    for (int i = 0; i < classes->count; i++)
        print_line(p, "    %s, \\",
                   classes->names
                       ? c_string_literal(p->cx, classes->names[i])
                       : c_literal(p->cx, DTYPE_INT64, (Value){.integer = classes->numbers[i]}));
    print_line(p, "}");
}

static void print_slot_macros(Printer *p, const char *prefix, const Slot *slot)
{
    print_line(p, "\n/* %s: %s */", c_comment_text(p->cx, slot->name),
               type_text(p->cx, type_with_dtype(slot->type, slot->storage->dtype)));
    print_line(p, "#define %s_COUNT %" PRId64, prefix, type_count(slot->type));
    print_line(p, "#define %s_RANK %d", prefix, slot->type.rank);
    for (int axis = 0; axis < slot->type.rank; axis++)
        print_line(p, "#define %s_DIM_%d %" PRId64, prefix, axis,
                   size_bound(slot->type.dims[axis]));
    if (slot->classes)
        print_class_macros(p, prefix, slot->classes);
    if (!isnormal((float)slot->quantization.scale) || p->cx->replaces_weights)
        return;
    print_line(
        p, "#define %s_SCALE %s", prefix,
        c_literal(p->cx, DTYPE_FLOAT32, value_of_real(DTYPE_FLOAT32, slot->quantization.scale)));
    print_line(p, "#define %s_ZERO_POINT (%" PRId64 ")", prefix, slot->quantization.zero_point);
}

void print_macros(Printer *p, const Plan *plan, const char *upper)
{
    print_line(p, "/* All that a run writes, the input and output slots included. */");
    print_line(p, "#define %s_ARENA_BYTES %" PRId64, upper, plan->arena_bytes);
    print_line(p, "#define %s_ARENA_ALIGN %" PRId64, upper, plan->alignment);
    if (plan->state_bytes)
        print_line(p,
                   "\n/* What lasts from one run to the next, aligned as the arena is. */\n"
                   "#define %s_STATE_BYTES %" PRId64,
                   upper, plan->state_bytes);
    print_port_macros(p, plan, upper);
}

void print_port_macros(Printer *p, const Plan *plan, const char *upper)
{
    for (int i = 0; i < plan->inputs.count; i++)
        print_slot_macros(p, format(p->cx, "%s_INPUT_%d", upper, i), &plan->inputs.items[i]);
    for (int i = 0; i < plan->outputs.count; i++)
        print_slot_macros(p, format(p->cx, "%s_OUTPUT_%d", upper, i), &plan->outputs.items[i]);
}
