/* Lets the models of one firmware share their kernels; runtime/linked_once.h tells how. */
#ifndef INGOT_TARGET_C_LINKED_ONCE_H
#define INGOT_TARGET_C_LINKED_ONCE_H

#include "target/c/emitter.h"

/* Prints what must stand before the layers of these entries, and returns what must follow them. */
const char *print_kernel_aliases(Printer *p, const Emitter *emitters, int count);

#endif
