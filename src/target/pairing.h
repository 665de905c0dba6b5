/* Ties a source file to the header and the weights that were written with it, so that it does not
 * build with those of another compilation. */
#ifndef INGOT_TARGET_PAIRING_H
#define INGOT_TARGET_PAIRING_H

#include "target/printer.h"
#include "target/weights.h"

/* Prints the source's #include of NAME.h. Returns that file, made of the `header` text, which must
 * end with its guard's #endif. */
OutputFile pairing_include_header(Printer *p, const char *name, const char *header);

/* What an object format needs around the weights. Each part is a C string, or a macro for one. */
typedef struct {
    const char *opening, *label, *closing;
} Assembly;

/* `section` is such a string too. */
Assembly pairing_for_elf(Context *cx, const char *symbol, const char *section);

/* Prints assembly that includes the weights, and finishes their file. Returns a C condition, on
 * their address `start`, that holds only if a wrong file got past the assembler. */
const char *pairing_include_weights(Printer *p, Weights *weights, const char *start,
                                    Assembly assembly);

/* Code for x86-64 reaches 2 GiB from itself, so large weights must not lie between it and the
 * program's other data. Linkers put the section for those apart. */
bool pairing_is_far(const Weights *weights);
const char *pairing_section(const Weights *weights);

/* How many bytes that symbol has. */
int64_t pairing_symbol_bytes(const Weights *weights);

#endif
