/* What this machine's processor can execute. */
#ifndef INGOT_HOST_PROCESSOR_H
#define INGOT_HOST_PROCESSOR_H

#include "target/target.h"

/* The first feature that the target needs and the processor lacks, or NULL. */
const char *processor_missing_feature(const Target *target);

#endif
