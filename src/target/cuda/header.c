/* NAME.h: the generated API. */
#include <inttypes.h>

#include "target/cuda/emitter.h"
#include "target/macros.h"

Strings run_pointers(const Emitter *emitter, bool typed)
{
    Context *cx = emitter->cx;
    Strings pointers = {0};
    list_push(cx, &pointers, typed ? "void *arena" : "arena");
    list_push(cx, &pointers, typed ? "const void *weights" : "weights");
    if (emitter->plan->state_bytes)
        list_push(cx, &pointers, typed ? "void *state" : "state");
    add_slot_pointers(cx, &pointers, emitter->plan, typed);
    return pointers;
}

void print_run_head(Printer *p, const Emitter *emitter, const char *tail)
{
    Strings parameters = run_pointers(emitter, true);
    list_push(p->cx, &parameters, STREAM_PARAMETER);
    print_list(p, format(p->cx, "int %s_run(", emitter->options->name), parameters, tail);
}

static void print_declarations(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    const char *name = emitter->options->name;
    print_line(
        p, "/* Tensors are in device memory, aligned to at least 16 bytes; a 16-bit float is a\n"
           " * uint16_t. A stream is a cudaStream_t, and a function that takes one returns a\n"
           " * cudaError_t. */\n"
           "struct CUstream_st;\n");
    print_line(p, "/* Checks that the current GPU suits the code, and copies the weights to it. "
                  "Call it once. */");
    print_line(p, "int %s_load(void *weights, " STREAM_PARAMETER ");\n", name);
    if (plan->state_bytes)
        print_line(p,
                   "/* Call this before the first run, and to start a new sequence. */\n"
                   "int %s_reset(void *state, const void *weights, " STREAM_PARAMETER ");\n",
                   name);
    print_line(
        p,
        "/* Queues one run. %s\n"
        " * The arena needs no initial contents. Each input and output is either its own slot, or\n"
        " * memory apart from the arena and from the outputs. */",
        plan_has_conditional_loop(plan)
            ? "It waits for a loop's condition, so it cannot be captured in a graph."
            : "It neither allocates nor waits, so it can be captured in a graph.");
    print_run_head(p, emitter, ");");
    print_flag_declarations(p, name);
    print_line(p, "\n/* Slots inside the arena. A run may overwrite its inputs there. */");
    print_slot_declarations(p, plan, name);
}

void print_cuda_header(Printer *p, const Emitter *emitter)
{
    const char *name = emitter->options->name, *upper = upper_case(p->cx, name);
    print_banner(p, emitter->options);
    print_line(p, "#ifndef INGOT_MODEL_%s_H\n#define INGOT_MODEL_%s_H\n\n#include <stdint.h>\n",
               name, name);
    print_line(p, "/* All that runs only read. Any number of them may share it. */");
    print_line(p, "#define %s_WEIGHT_BYTES %" PRId64 "\n", upper, emitter->weights.bytes);
    print_macros(p, emitter->plan, upper);
    print_status_macros(p, upper);
    print_line(p, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    print_declarations(p, emitter);
    print_line(p, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
}
