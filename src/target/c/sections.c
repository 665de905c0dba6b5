#include "target/c/sections.h"

#include "target/c/rename.h"

static Section section_for(Context *cx, const PlanTarget *target, Prelude *common)
{
    const Isa *isa = isa_of(target);
    Section section = {common, text_new(cx), !isa->serves_only_dots};
    if (isa->opening || isa->suffix) {
        section.prelude = NEW(cx, Prelude);
        *section.prelude = (Prelude){.isa = isa, .text = text_new(cx), .common = common};
    }
    return section;
}

Sections sections_new(Context *cx, const PlanTarget *target, Prelude *common)
{
    Sections sections = {0};
    for (const PlanTarget *const *variant = target->variants; variant && *variant; variant++)
        list_push(cx, &sections, section_for(cx, *variant, common));
    if (!sections.count)
        list_push(cx, &sections, section_for(cx, target, common));
    return sections;
}

bool section_has_layer(const Sections *sections, int position, const Layer *layer, Layer *own)
{
    *own = *layer;
    if (!layer->variants.count)
        return sections->items[position].has_every_layer;
    own->call = layer->variants.items[position].call;
    own->band = layer->variants.items[position].band;
    return own->call;
}

static const Isa *isa_in(const Section *section)
{
    return section->prelude->isa;
}

static bool is_used(const Section *section)
{
    return section->layers.size > 0;
}

static void print_section(Printer *p, Section *section)
{
    const Isa *isa = isa_in(section);
    if (section->prelude == p->prelude) {
        text_add(&p->text, text_string(&section->layers));
        return;
    }
    const char *code =
        format(p->cx, "%s%s", text_string(&section->prelude->text), text_string(&section->layers));
    if (isa->suffix)
        print_line(p, "/* ---- The kernels and layers whose names end in _%s ---- */\n",
                   isa->suffix);
    if (isa->opening) {
        prelude_need_file(p->prelude, isa->requirement->header);
        print_line(p, "%s\n", isa->opening);
    }
    text_add(&p->text, isa->suffix ? rename_definitions(p->cx, code, isa->suffix) : code);
    print_line(p, "%s", isa->opening ? "END_INSTRUCTIONS\n" : "");
}

static const char *set_name(Context *cx, const Section *section)
{
    return format(cx, "SET_%s", upper_case(cx, isa_in(section)->suffix));
}

/* A processor with one instruction set has all that follow it. */
static void print_macro(Printer *p, const Sections *sections, const char *name, bool for_dots)
{
    Text choice = text_new(p->cx);
    for (int i = 0; i < sections->count; i++) {
        const Section *section = &sections->items[i];
        if (!is_used(section) || !(for_dots || section->has_every_layer))
            continue;
        if (i < sections->count - 1)
            text_print(&choice, "instruction_set <= %s ? layer##_%s : \\\n     ",
                       set_name(p->cx, section), isa_in(section)->suffix);
        else
            text_print(&choice, "layer##_%s", isa_in(section)->suffix);
    }
    print_line(p, "#define %s(layer) \\\n    (%s)", name, text_string(&choice));
}

static bool has_dots(const Sections *sections)
{
    for (int i = 0; i < sections->count; i++)
        if (!sections->items[i].has_every_layer && is_used(&sections->items[i]))
            return true;
    return false;
}

static void print_choice_function(Printer *p, const Sections *sections)
{
    Strings names = {0};
    for (int i = 0; i < sections->count; i++)
        list_push(p->cx, &names, set_name(p->cx, &sections->items[i]));
    print_list(p, "enum {", names, "};\n");
    print_line(
        p,
        "static inline __attribute__((always_inline, unused)) int best_instruction_set(void)\n{");
    for (int i = 0; i < sections->count - 1; i++)
        if (is_used(&sections->items[i]))
            print_line(p, "    if (%s > 0)\n        return %s;",
                       isa_in(&sections->items[i])->requirement->test,
                       set_name(p->cx, &sections->items[i]));
    print_line(p, "    return %s;\n}\n", set_name(p->cx, &sections->items[sections->count - 1]));
}

void print_sections(Printer *p, const Sections *sections)
{
    for (int i = 0; i < sections->count; i++)
        if (is_used(&sections->items[i]) || sections->count == 1)
            print_section(p, &sections->items[i]);
    if (sections->count == 1)
        return;
    print_line(p, "/* ---- For every processor ---- */\n");
    print_choice_function(p, sections);
    print_line(p, "/* The form of a layer that suits this processor. */");
    print_macro(p, sections, "BEST", false);
    if (has_dots(sections))
        print_macro(p, sections, "BEST_INTEGER", true);
    text_add(&p->text, "\n");
}

void print_section_choice(Printer *p, const Sections *sections)
{
    if (sections->count == 1)
        return;
    print_line(p, "const int instruction_set = best_instruction_set();");
    print_line(p, "(void)instruction_set;");
}

const char *section_callee(Context *cx, const Sections *sections, const Layer *layer,
                           const char *function)
{
    if (sections->count == 1)
        return function;
    bool is_everywhere = true;
    for (int i = 0; i < sections->count; i++)
        is_everywhere &= section_has_layer(sections, i, layer, &(Layer){0});
    return format(cx, "%s(%s)", is_everywhere ? "BEST_INTEGER" : "BEST", function);
}

Extensions sections_requirements(Context *cx, const Sections *sections)
{
    Extensions needed = {0};
    const Section *least = &sections->items[sections->count - 1];
    if (isa_in(least)->requirement)
        list_push(cx, &needed, isa_in(least)->requirement);
    if (prelude_extension(least->prelude))
        list_push(cx, &needed, prelude_extension(least->prelude));
    return needed;
}
