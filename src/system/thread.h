/* The calling thread, and the processor under it. */
#ifndef INGOT_SYSTEM_THREAD_H
#define INGOT_SYSTEM_THREAD_H

#include <stdbool.h>
#include <stdint.h>

/* Runs `work` in the C locale and with the default arithmetic. A host program's locale would put
 * decimal commas in generated code. Its rounding mode, or its flushing of subnormals, would change
 * folded constants. */
void system_run_plainly(void (*work)(void *data), void *data);

/* The lowest address of the stack that `here` lies in. 0 for one that grows, and a coroutine's. */
uintptr_t system_stack_end(uintptr_t here);

void system_sleep(int64_t microseconds);
/* Since some fixed moment. */
double system_seconds(void);

/* Of a 64-bit Arm processor. Any other has neither. */
typedef enum { ARM_DOT_PRODUCT, ARM_INT8_MATRICES } ArmFeature;
bool system_has_arm_feature(ArmFeature feature);

#endif
