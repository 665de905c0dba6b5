/* How a run reports a check that fails. Its work is queued before any of it is done, so it cannot
 * stop: it goes on safely to its end, and leaves a flag in the arena. */
#include <inttypes.h>

#include "target/cuda/emitter.h"
#include "target/macros.h"

void print_flag_clearing(Printer *p, const Plan *plan)
{
    if (plan->failure)
        print_line(p,
                   "INGOT_TRY(cudaMemsetAsync(memory + %" PRId64
                   ", 0, 4, stream)); /* the flag of a failed check */",
                   plan->failure->offset);
}

void print_flag_declarations(Printer *p, const char *name)
{
    print_line(
        p, "\n/* A run whose data fails a check still ends, with meaningless outputs and state.\n"
           " * Call this after it, on the same stream: once that is synchronised, `*flag` is 0\n"
           " * unless the run failed. `flag` is host memory; if that is pinned, the call does not\n"
           " * wait, and can be captured in a graph. */");
    print_line(p, "int %s_read_flag(const void *arena, int32_t *flag, " STREAM_PARAMETER ");",
               name);
    print_line(p, "/* What a flag means: 0 or a status above, and \"\" or the layer and the "
                  "cause. */");
    print_line(p, "int %s_status(int32_t flag);", name);
    print_line(p, "const char *%s_failure(int32_t flag);", name);
}

static void print_read_flag(Printer *p, const Plan *plan, const char *name)
{
    print_line(p, "\nint %s_read_flag(const void *arena, int32_t *flag, " STREAM_PARAMETER ")\n{",
               name);
    p->indent = 4;
    if (plan->failure) {
        print_line(p, "return cudaMemcpyAsync(flag, (const char *)arena + %" PRId64 ", 4,",
                   plan->failure->offset);
        print_line(p, "                       cudaMemcpyDeviceToHost, stream);");
    } else {
        print_line(p, "(void)arena, (void)stream; /* no data can make this model fail */");
        print_line(p, "*flag = 0;");
        print_line(p, "return 0;");
    }
    print_close(p);
}

static void print_status(Printer *p, const Plan *plan, const char *name)
{
    const char *upper = upper_case(p->cx, name);
    print_line(p, "\nint %s_status([[maybe_unused]] int32_t flag)\n{", name);
    p->indent = 4;
    if (plan->failure) {
        print_open(p, "switch (flag)");
        for (int i = 0; i < plan->checks.count; i++)
            print_line(p, "case %d: return %s;", i + 1,
                       status_name(p->cx, upper, plan->checks.items[i].kind));
        print_close(p);
    }
    print_line(p, "return 0;");
    print_close(p);
}

void print_flag_functions(Printer *p, const Plan *plan, const char *name)
{
    print_read_flag(p, plan, name);
    print_status(p, plan, name);
    print_line(p, "\nconst char *%s_failure([[maybe_unused]] int32_t flag)\n{", name);
    p->indent = 4;
    if (plan->failure)
        print_failure_texts(p, plan, "flag");
    print_line(p, "return \"\";");
    print_close(p);
}
