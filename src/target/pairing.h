/* Ties a source file to the header and the weights that were written with it, so that it does not
 * build with those of another compilation. */
#ifndef INGOT_TARGET_PAIRING_H
#define INGOT_TARGET_PAIRING_H

#include "target/printer.h"
#include "target/weights.h"

/* Prints the source's #include of NAME.h. Returns that file, made of the `header` text, which must
 * end with its guard's #endif. */
OutputFile pairing_include_header(Printer *p, const char *name, const char *header);

/* Prints assembly that defines `symbol` as the weights, in the section that the C string `section`
 * names, and finishes their file. Returns a C condition, on the address `start` of that symbol,
 * that holds only if a wrong file got past the assembler. */
const char *pairing_include_weights(Printer *p, Weights *weights, const char *symbol,
                                    const char *start, const char *section);

/* Code for x86-64 reaches 2 GiB from itself, so large weights must not lie between it and the
 * program's other data. Linkers put the section for those apart. */
bool pairing_is_far(const Weights *weights);
const char *pairing_section(const Weights *weights);

/* How many bytes that symbol has. */
int64_t pairing_symbol_bytes(const Weights *weights);

#endif
