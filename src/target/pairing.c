#include "target/pairing.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "target/seal.h"

#define GUARD_END "#endif\n"

/* A weights file has one of this many lengths, chosen by its contents. */
enum { LENGTHS = 4096 };
/* This leaves room for several models, and their arenas. */
enum { MOST_NEAR_BYTES = 128 << 20 };

/* Comments do not count, so that the model's own names leave no trace in code. */
static uint64_t checksum_of_code(Context *cx, const char *source)
{
    Text code = text_new(cx);
    for (const char *comment; (comment = strstr(source, "/*")); source = strstr(comment, "*/") + 2)
        text_add_bytes(&code, source, (size_t)(comment - source));
    text_add(&code, source);
    return checksum_of_bytes(cx, (Bytes){(const uint8_t *)code.data, code.size});
}

OutputFile pairing_include_header(Printer *p, const char *name, const char *header)
{
    size_t body = strlen(header) - strlen(GUARD_END);
    assert(strcmp(header + body, GUARD_END) == 0);
    const char *macro = format(p->cx, "INGOT_MODEL_%s_PAIRING", name);
    const char *value = checksum_text(p->cx, checksum_of_code(p->cx, header));
    print_line(p, "#include \"%s.h\"\n#if %s != 0x%su", name, macro, value);
    print_line(p, "#error \"%s.h is from another compilation than this file\"\n#endif\n", name);
    return output_text_file(p->cx, format(p->cx, "%s.h", name),
                            format(p->cx,
                                   "%.*s/* By this the source knows its own header. */\n"
                                   "#define %s 0x%su\n\n" GUARD_END,
                                   (int)body, header, macro, value));
}

int64_t pairing_symbol_bytes(const Weights *weights)
{
    return weights->bytes + CHECKSUM_DIGITS + (int64_t)strlen(SEAL_C_END);
}

bool pairing_is_far(const Weights *weights)
{
    return weights->bytes > MOST_NEAR_BYTES;
}

const char *pairing_section(const Weights *weights)
{
    return pairing_is_far(weights) ? ".lrodata" : ".rodata";
}

static int64_t file_bytes(const OutputFile *file)
{
    int64_t bytes = 0;
    for (int i = 0; i < file->parts.count; i++)
        bytes += (int64_t)file->parts.items[i].size;
    return bytes;
}

/* clang knows the distance between two places only once it lays the section out. That is too late
 * for .if, but not for .org, which fails if it has to go backwards. In WebAssembly it crashes on
 * one among data, so there the check has an empty section of its own. */
static void print_length_check(Printer *p, const char *file, const char *excess)
{
    const char *complaint =
        format(p->cx, "this %s is from another compilation; is one in the working folder?", file);
    print_line(p, "#ifdef __wasm__");
    print_line(p, "        \".section .custom_section.ingot, \\\"\\\", @\\n\"\n#endif");
    print_line(p, "#ifdef __clang__");
    print_line(p, "        \".org . - (%s) * (%s) \"\n        \"/* %s */\\n\"", excess, excess,
               complaint);
    print_line(p, "#else");
    print_line(p, "        \".if %s\\n\"\n        \".error \\\"%s\\\"\\n.endif\\n\"", excess,
               complaint);
    print_line(p, "#endif");
}

Assembly pairing_for_elf(Context *cx, const char *symbol, const char *section)
{
    return (Assembly){format(cx, "\".pushsection \" %s \", \\\"a\\\"\\n.globl %s\\n.hidden %s\\n\"",
                             section, symbol, symbol),
                      format(cx, "\"%s\"", symbol), "\".popsection\""};
}

/* An assembler can test a file's length, but not its contents. So padding makes the length depend
 * on the contents, and the checksum after it catches the one wrong file in LENGTHS that passes. */
const char *pairing_include_weights(Printer *p, Weights *weights, const char *start,
                                    Assembly assembly)
{
    OutputFile *file = &weights->file;
    size_t padding = checksum_of_file(p->cx, file) % LENGTHS;
    list_push(p->cx, &file->parts, (Bytes){allocate(p->cx, 1, padding + 1), padding});
    const char *digits = seal_as_c(p->cx, file);
    int64_t bytes = pairing_symbol_bytes(weights);

    print_line(p,
               "/* The weights, and the checksum from the end of their file. The assembler looks "
               "in the working\n * folder first, so the file's length is checked here, and the "
               "checksum before it is used. */");
    print_line(p, "__asm__(%s\n        \".balign 64\\n\" %s \":\\n\"", assembly.opening,
               assembly.label);
    print_line(p, "        \"1: .incbin \\\"%s\\\", 0, %" PRId64 "\\n\"", file->name,
               weights->bytes);
    print_line(p, "        \".incbin \\\"%s\\\", %" PRId64 "\\n2:\\n\"", file->name,
               file_bytes(file) - (bytes - weights->bytes));
    print_length_check(p, file->name, format(p->cx, "2b - 1b - %" PRId64, bytes));
    print_line(p, "        %s);", assembly.closing);
    return format(p->cx, "memcmp(%s + %" PRId64 ", \"%s\", %d) != 0", start, weights->bytes, digits,
                  CHECKSUM_DIGITS);
}
