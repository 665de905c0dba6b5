/* The table of targets. */
#ifndef INGOT_DRIVER_TARGETS_H
#define INGOT_DRIVER_TARGETS_H

#include "target/target.h"

/* In the order that `ingot targets` lists them. `native` is not among them. */
const Target *const *targets_all(int *count);

/* What `native` stands for: the first whose features this processor has. */
const Target *targets_native(void);

/* The target as --precision leaves it. Unless the user named it, it stays one that runs here. */
const Target *targets_in_precision(const Target *target, Precision precision, bool is_named);

#endif
