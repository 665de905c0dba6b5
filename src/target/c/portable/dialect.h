/* What lets code for no particular processor do without GNU's extensions and flags. These print
 * nothing for the other targets. */
#ifndef INGOT_TARGET_C_PORTABLE_DIALECT_H
#define INGOT_TARGET_C_PORTABLE_DIALECT_H

#include "target/c/printer.h"

/* Comes before any system header. */
void print_dialect(Printer *p, const Isa *isa);
/* Between any two parts of a run that may use one place in the arena for different types. */
void print_fence(Printer *p);

#endif
