/* The Cortex-M cores. */
#ifndef INGOT_TARGET_C_CORTEX_M_TARGET_H
#define INGOT_TARGET_C_CORTEX_M_TARGET_H

#include "target/target.h"

extern const Target target_cortex_m0, target_cortex_m4, target_cortex_m7;
extern const Target target_cortex_m33, target_cortex_m55;

#endif
