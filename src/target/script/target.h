/* A loop script, which runs in Python. */
#ifndef INGOT_TARGET_SCRIPT_TARGET_H
#define INGOT_TARGET_SCRIPT_TARGET_H

#include "target/target.h"

extern const Target target_script;

#endif
