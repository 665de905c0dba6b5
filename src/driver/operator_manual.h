/* The text of docs/operators.md, from the importers' own tables. */
#ifndef INGOT_DRIVER_OPERATOR_MANUAL_H
#define INGOT_DRIVER_OPERATOR_MANUAL_H

#include "base/context.h"

const char *operator_manual(Context *cx);

#endif
