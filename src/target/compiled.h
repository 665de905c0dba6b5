/* What a compilation gives: a plan, and its target's files in memory. */
#ifndef INGOT_TARGET_COMPILED_H
#define INGOT_TARGET_COMPILED_H

#include "plan/plan.h"
#include "target/output.h"

typedef struct Target Target;

/* In bytes; negative means no limit. */
typedef struct {
    int64_t ram;   /* the arena and the state */
    int64_t flash; /* the constants, and the code of a target that writes C */
} Budget;

typedef struct {
    const char *name, *reason; /* the reason is fit to print */
} LeftOutEntry;

typedef LIST(LeftOutEntry) LeftOutEntries;

typedef struct {
    const char *name;
    const Target *target;
    const Plan *plan;
    Output output;
    Budget budget;
    const struct Quantizing *quantizing;   /* or NULL */
    const struct Compression *compression; /* or NULL */
    const struct Deployment *device;       /* or NULL */
    const char *package;         /* the build system that its files are laid out for, or NULL */
    const struct Module *module; /* if the code has several entries; `plan` is one of theirs */
    LeftOutEntries left_out;
    const char *path; /* of the model, or the file name that came with its bytes */
} Compiled;

#endif
