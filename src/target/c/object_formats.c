#include "target/c/object_formats.h"

#include <inttypes.h>

#define SECTION "INGOT_WEIGHTS_SECTION"
#define LABEL "INGOT_WEIGHTS_LABEL"

typedef struct {
    const char *test; /* for the preprocessor */
    const char *section;
    Assembly assembly;
} ObjectFormat;

static void print_format(Printer *p, ObjectFormat format)
{
    print_line(p, "#elif %s", format.test);
    print_line(p, "#ifndef " SECTION "\n#define " SECTION " \"%s\"\n#endif", format.section);
    print_line(p, "#define INGOT_WEIGHTS_OPENING %s", format.assembly.opening);
    print_line(p, "#define INGOT_WEIGHTS_CLOSING %s", format.assembly.closing);
}

static ObjectFormat elf(Context *cx, const Weights *weights, const char *symbol)
{
    return (ObjectFormat){"defined(__ELF__)", format(cx, "%s.%s", pairing_section(weights), symbol),
                          pairing_for_elf(cx, symbol, SECTION)};
}

static ObjectFormat mach_o(void)
{
    return (ObjectFormat){
        "defined(__APPLE__)",
        "__TEXT,__const",
        {.opening = "\".pushsection \" " SECTION " \"\\n.private_extern \" " LABEL " \"\\n\"",
         .closing = "\".popsection\""}};
}

/* Its assemblers keep no stack of sections. */
static ObjectFormat pe(Context *cx, const char *symbol)
{
    return (ObjectFormat){
        "defined(_WIN32)",
        format(cx, ".rdata$%s", symbol),
        {.opening = "\".section \" " SECTION " \", \\\"dr\\\"\\n.globl \" " LABEL " \"\\n\"",
         .closing = "\".text\""}};
}

static ObjectFormat web_assembly(Context *cx, const Weights *weights, const char *symbol)
{
    return (ObjectFormat){"defined(__wasm__)",
                          format(cx, ".rodata.%s", symbol),
                          {.opening = "\".section \" " SECTION " \", \\\"\\\", @\\n\"",
                           .closing = format(cx, "\".size %s, %" PRId64 "\"", symbol,
                                             pairing_symbol_bytes(weights))}};
}

Assembly print_object_formats(Printer *p, const Weights *weights, const char *symbol)
{
    const char *refusal =
        format(p->cx,
               "#error \"this toolchain cannot include %s; compile the model with "
               "--weights arrays or --weights runtime\"",
               weights->file.name);
    print_line(p, "#if !defined(__GNUC__) && !defined(__clang__)\n%s", refusal);
    print_format(p, elf(p->cx, weights, symbol));
    print_format(p, mach_o());
    print_format(p, pe(p->cx, symbol));
    print_format(p, web_assembly(p->cx, weights, symbol));
    print_line(p, "#else\n%s\n#endif", refusal);
    print_line(p, "#if defined(__APPLE__) || (defined(_WIN32) && !defined(_WIN64))");
    print_line(p, "#define " LABEL " \"_%s\"\n#else\n#define " LABEL " \"%s\"\n#endif", symbol,
               symbol);
    return (Assembly){"INGOT_WEIGHTS_OPENING", LABEL, "INGOT_WEIGHTS_CLOSING"};
}
