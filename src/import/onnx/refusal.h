/* Why an operator that has no translation is refused, and what the user can do about it. */
#ifndef INGOT_IMPORT_ONNX_REFUSAL_H
#define INGOT_IMPORT_ONNX_REFUSAL_H

#include <stdbool.h>

typedef struct {
    const char *reason, *remedy;
    bool suits_script; /* a loop script could stand in for it */
} OperatorRefusal;

/* The name includes any domain but the standard one. */
OperatorRefusal onnx_refusal_of(const char *operator_name);

#endif
