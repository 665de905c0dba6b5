/* What lets code for no particular processor do without GNU's extensions and flags. These print
 * nothing for the other targets. */
#ifndef INGOT_TARGET_C_PORTABLE_DIALECT_H
#define INGOT_TARGET_C_PORTABLE_DIALECT_H

#include "plan/plan.h"
#include "target/c/printer.h"

/* Comes before any system header. */
void print_dialect(Printer *p, const Isa *isa);
/* Between any two parts of a run that may use one place in the arena for different types. */
void print_fence(Printer *p);
/* Whether the call's shape is built on the stack because it names a function. A loader would have
 * to write the address into a static one. */
bool shape_needs_relocation(const Isa *isa, const KernelCall *call);

#endif
