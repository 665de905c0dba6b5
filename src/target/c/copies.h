/* Copies on a microcontroller, where the C library's memcpy may make unaligned accesses. */
#ifndef INGOT_TARGET_C_COPIES_H
#define INGOT_TARGET_C_COPIES_H

#include "target/c/printer.h"

/* The function that copies bytes for this target. Its arguments are those of memcpy. */
const char *c_copy_function(Printer *p);
/* If the loop only copies a run of narrow elements for a microcontroller, prints it as one call. */
bool print_loop_as_copy(Printer *p, const Stmt *loop);

#endif
