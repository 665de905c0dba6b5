#include "target/c/emit.h"

#include "plan/module/module.h"
#include "target/c/diagnostics.h"
#include "target/c/linked_once.h"
#include "target/c/passing.h"
#include "target/c/portable/dialect.h"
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

static const char *source_opening(const Emitter *emitters, int count, OutputFile *header)
{
    const Emitter *emitter = emitters;
    Printer printer = printer_new(emitter->cx, NULL), *p = &printer;
    print_banner(p, emitter->options);
    print_overview(p, emitters, count);
    print_gcc_workaround(p);
    print_dialect(p, emitter->prelude->isa);
    *header = pairing_include_header(p, emitter->options->name, emit_header(emitters, count));
    print_line(p, "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n");
    print_line(p,
               "#ifdef __cplusplus\n#define restrict __restrict\n#ifdef __GNUC__\n"
               "#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n#endif\n#endif\n");
    if (emitter->plan->threads > 1)
        print_line(p, "#ifndef _OPENMP\n#error \"this model uses threads: build it with "
                      "-fopenmp\"\n#endif\n#include <omp.h>\n");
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

static void add_flags(Context *cx, Output *output, const Emitter *emitters, int count)
{
    for (const char *const *flag = emitters->prelude->isa->cflags; *flag; flag++)
        list_push(cx, &output->cflags, *flag);
    if (emitters->prelude->isa->core != CORE_NONE) { /* so that a linker can drop shared kernels */
        list_push(cx, &output->cflags, "-ffunction-sections");
        list_push(cx, &output->cflags, "-fdata-sections");
    }
    if (emitters->plan->threads > 1) {
        list_push(cx, &output->cflags, "-fopenmp");
        list_push(cx, &output->ldflags, "-fopenmp");
    }
    bool has_floats = false;
    for (int i = 0; i < count; i++)
        has_floats |= needs_libm(emitters[i].plan);
    if (has_floats)
        list_push(cx, &output->ldflags, "-lm");
    add_flag_for_weights(emitters, &output->ldflags);
}

Emitter emitter_renamed(const Emitter *emitter, const char *prefix)
{
    Emitter renamed = *emitter;
    EmitOptions *options = duplicate(emitter->cx, emitter->options, sizeof *options);
    options->name = prefix;
    renamed.options = options;
    return renamed;
}

static Emitter emitter_for_entry(const Emitter *first, const Entry *entry, int first_number)
{
    Emitter emitter = emitter_renamed(first, entry->symbol);
    if (entry->plan == first->plan)
        return emitter;
    emitter.plan = entry->plan;
    emitter.first_number = first_number;
    emitter.functions = NEW_ARRAY(first->cx, const char *, entry->plan->layers.count);
    return emitter;
}

static bool has_own_plan(const Emitter *emitters, int position)
{
    return position == 0 || emitters[position].plan != emitters->plan;
}

/* Fills in the emitters after the first. */
static void print_all_layers(Printer *p, Emitter *emitters, int count)
{
    Table printed = {0};
    for (int i = 0, number = 0; i < count; i++) {
        if (i > 0)
            emitters[i] = emitter_for_entry(
                emitters, &emitters->options->module->entries.items[i - 1], number);
        if (!has_own_plan(emitters, i))
            continue;
        names_give(emitters->names, emitters[i].plan, number);
        print_layers(&emitters[i], &printed);
        number += emitters[i].plan->layers.count;
    }
    const char *after_layers = print_kernel_aliases(p, emitters, count);
    print_sections(p, emitters->sections);
    text_add(&p->text, after_layers);
}

static void print_functions(Printer *p, Emitter *emitters, int count)
{
    for (int i = 0; i < count; i++)
        if (has_own_plan(emitters, i))
            print_chain_tables(p, &emitters[i]);
    print_api(p, emitters);
    for (int i = 1; i < count; i++) {
        emitters[i].weights_are_wrong = emitters->weights_are_wrong;
        text_add(&p->text, "\n");
        print_entry_api(p, &emitters[i]);
    }
    print_diagnostics(p, emitters);
}

Output c_emit(Context *cx, const Plan *plan, const PlanTarget *target, const EmitOptions *options)
{
    const Isa *isa = isa_of(target);
    if (isa->core != CORE_NONE && plan->threads > 1)
        fail(cx, STATUS_BAD_USAGE, "error: target %s has one core, so --threads must be 1",
             options->target_name);
    Prelude prelude = {.isa = isa, .text = text_new(cx)};
    Names names = {.cx = cx};
    int count = 1 + (options->module ? options->module->entries.count : 0);
    Emitter *emitters = NEW_ARRAY(cx, Emitter, count);
    *emitters = (Emitter){cx,
                          plan,
                          options,
                          options->name,
                          &prelude,
                          &names,
                          NEW_ARRAY(cx, const char *, plan->storages.count),
                          .functions = NEW_ARRAY(cx, const char *, plan->layers.count)};
    Sections sections = sections_new(cx, target, &prelude);
    emitters->sections = &sections;
    emitters->passing = passing_new(emitters);
    Printer body = printer_new(cx, &prelude);
    print_all_layers(&body, emitters, count);
    OutputFile weights = print_constants(&body, emitters);
    print_functions(&body, emitters, count);

    OutputFile header, source = {.name = format(cx, "%s.c", options->name)};
    output_append(cx, &source, source_opening(emitters, count, &header));
    output_append(cx, &source, text_string(&prelude.text));
    output_append(cx, &source, text_string(&body.text));

    Output output = {0};
    list_push(cx, &output.files, header);
    list_push(cx, &output.files, source);
    if (weights.parts.count)
        list_push(cx, &output.files, weights);
    passing_finish(emitters, &output);
    add_flags(cx, &output, emitters, count);
    return output;
}
