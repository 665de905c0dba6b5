/* What the parts of the bound on a model's code share. */
#ifndef INGOT_TARGET_C_FLASH_PARTS_H
#define INGOT_TARGET_C_FLASH_PARTS_H

#include "target/c/isa.h"

typedef struct {
    Context *cx;
    const Isa *isa;
    int64_t bytes;
    int copies;    /* of each layer: one for each instruction set */
    Table counted; /* by name: what is linked only once, however many layers use it */
} CodeTally;

/* Whether this is the first time that the name is met. */
bool tally_is_first(CodeTally *tally, const char *name);
/* Portable C may be for any processor, so it is counted as for the least of them. */
bool tally_is_for_least_core(const CodeTally *tally);

/* Add a layer's tuned kernel, or its loops, and whatever they call. */
void tally_kernel(CodeTally *tally, const Layer *layer);
void tally_loops(CodeTally *tally, const Block *loops);
/* Adds the library routines for arithmetic in a type, if the core needs any. */
void tally_arithmetic(CodeTally *tally, DType dtype);

/* A compiler turns loops that copy or fill into calls of memcpy, memmove and memset. */
void tally_copying(CodeTally *tally);
void tally_square_root(CodeTally *tally);
/* The arithmetic for a size that varies. */
void tally_size(CodeTally *tally, Size size);

#endif
