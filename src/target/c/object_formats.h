/* What generated C needs in order to build for ELF, Mach-O, PE and WebAssembly alike. */
#ifndef INGOT_TARGET_C_OBJECT_FORMATS_H
#define INGOT_TARGET_C_OBJECT_FORMATS_H

#include "target/pairing.h"

/* Prints macros that define `symbol` as the weights in whichever format the C compiler writes. */
Assembly print_object_formats(Printer *p, const Weights *weights, const char *symbol);

#endif
