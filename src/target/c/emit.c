#include "target/c/emit.h"

#include "target/c/diagnostics.h"
#include "target/pairing.h"

/* In the source and not among the flags, so that no build goes without it. An older gcc lacks the
 * fault, and would let the pragma undo its flags. -fno-delete-null-pointer-checks would serve too,
 * but it leaves tests of an address in the kernels' inner loops. */
static void print_gcc_workaround(Printer *p)
{
    print_line(p, "/* gcc can take an address of its own making for a null pointer, and then drop "
                  "a whole layer. */\n"
                  "#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__)\n"
                  "#pragma GCC optimize(\"no-ipa-modref\", \"no-ipa-pure-const\")\n#endif\n");
}

static const char *source_opening(Emitter *emitter, OutputFile *header)
{
    Printer printer = printer_new(emitter->cx, NULL), *p = &printer;
    print_banner(p, emitter->options);
    print_gcc_workaround(p);
    *header = pairing_include_header(p, emitter->options->name, emit_header(emitter));
    print_line(p, "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n");
    print_line(p, "#ifdef __cplusplus\n#define restrict __restrict\n"
                  "#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n#endif\n");
    if (emitter->plan->threads > 1)
        print_line(p, "#ifndef _OPENMP\n#error \"this model uses threads: build it with "
                      "-fopenmp\"\n#endif\n");
    print_line(
        p, "/* Define these two to run code of your own around each layer, such as a timer. */");
    print_layer_hooks(p);
    print_line(p, "/* Define this as a string to put the constants in that linker section. */\n"
                  "#ifdef INGOT_WEIGHTS_SECTION\n"
                  "#define INGOT_WEIGHTS_PLACE __attribute__((section(INGOT_WEIGHTS_SECTION)))\n"
                  "#else\n#define INGOT_WEIGHTS_PLACE\n#endif\n");
    print_profile_hooks(p, emitter);
    return text_string(&p->text);
}

static void note_float(const Expr *expr, void *found)
{
    *(bool *)found |= dtype_is_float(expr->dtype);
}

static bool needs_libm(const Plan *plan)
{
    bool found = false;
    for (int i = 0; i < plan->layers.count; i++) {
        found |= dtype_is_float(plan->layers.items[i]->type.dtype);
        block_visit(&plan->layers.items[i]->loops, note_float, &found);
    }
    return found;
}

static void add_flags(Context *cx, Output *output, const Plan *plan, const Isa *isa)
{
    for (const char *const *flag = isa->cflags; *flag; flag++)
        list_push(cx, &output->cflags, *flag);
    if (plan->threads > 1) {
        list_push(cx, &output->cflags, "-fopenmp");
        list_push(cx, &output->ldflags, "-fopenmp");
    }
    if (needs_libm(plan))
        list_push(cx, &output->ldflags, "-lm");
}

Output c_emit(Context *cx, const Plan *plan, const Target *target, const EmitOptions *options)
{
    const Isa *isa = isa_of(target);
    if (isa->core != CORE_NONE && plan->threads > 1)
        fail(cx, STATUS_BAD_USAGE, "error: target %s has one core, so --threads must be 1",
             isa->name);
    Emitter emitter = {cx,
                       plan,
                       options,
                       {.isa = isa, .text = text_new(cx)},
                       NEW_ARRAY(cx, const char *, plan->storages.count),
                       .functions = NEW_ARRAY(cx, const char *, plan->layers.count)};
    if (isa->header)
        prelude_need_file(&emitter.prelude, "simd/compiler.h");
    Printer body = printer_new(cx, &emitter.prelude);
    print_layers(&body, &emitter);
    OutputFile weights = print_constants(&body, &emitter);
    print_api(&body, &emitter);
    print_diagnostics(&body, &emitter);

    OutputFile header, source = {.name = format(cx, "%s.c", options->name)};
    output_append(cx, &source, source_opening(&emitter, &header));
    output_append(cx, &source, text_string(&emitter.prelude.text));
    output_append(cx, &source, text_string(&body.text));

    Output output = {0};
    list_push(cx, &output.files, header);
    list_push(cx, &output.files, source);
    if (weights.parts.count)
        list_push(cx, &output.files, weights);
    add_flags(cx, &output, plan, isa);
    return output;
}
