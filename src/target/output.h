/* What a target writes, and what it is told beyond the plan. */
#ifndef INGOT_TARGET_OUTPUT_H
#define INGOT_TARGET_OUTPUT_H

#include "base/list.h"
#include "base/tensor.h"

/* A file is kept in parts, so that large weights are written from where they were packed. */
typedef struct {
    const char *name;
    LIST(Bytes) parts;
} OutputFile;

/* A file of one part. */
OutputFile output_text_file(Context *cx, const char *name, const char *text);
void output_append(Context *cx, OutputFile *file, const char *text);

typedef LIST(OutputFile) Files;

/* Of NAME.weights, with --weights runtime. Otherwise `bytes` is 0. */
typedef struct {
    int64_t bytes;
    uint64_t fingerprint;
    const char *inclusion; /* C that builds the file into a test program, as `board_weights` */
} PassedFacts;

typedef struct {
    Files files;
    Strings cflags, ldflags;
    const void *details; /* for the target's runner */
    PassedFacts passed_weights;
} Output;

void output_add_text_file(Context *cx, Output *output, const char *name, const char *text);

/* The bytes that built code takes in flash. */
typedef struct {
    int64_t constants; /* with first states, and a self-test's data */
    int64_t code;      /* with its tables, and what it takes from libraries */
} FlashUse;

typedef enum {
    WEIGHTS_AUTO,
    WEIGHTS_ARRAYS,
    WEIGHTS_FILE,
    WEIGHTS_RUNTIME, /* the program passes them */
    WEIGHTS_QUICK,   /* whichever builds sooner, for code that nobody will read */
} WeightsForm;

/* --lanes: N is 1 x N. Both are 0 if it was not given. */
typedef struct {
    int rows, columns;
} Lanes;

typedef struct DeviceCode DeviceCode;

/* One run's tensors, from a fresh state. Each input is its pattern, repeated. */
typedef struct {
    const Tensor *patterns, *outputs;
    const Type *input_types;
} KnownAnswer;

/* --fixed-point: the sign is one of the integer bits. Both are 0 if it was not given. */
typedef struct {
    int integer_bits, fraction_bits;
} FixedFormat;

typedef struct {
    const char *name;   /* a C identifier: the prefix of files and symbols */
    const char *source; /* the model's file name without its folder, for comments */
    const char *target_name;
    WeightsForm weights;
    bool suits_one_training; /* weights are passed, but the code may rely on their values */
    Lanes lanes;
    const DeviceCode *device; /* for a model that is partly on one, or NULL */
    FixedFormat fixed_point;
    int64_t cycle_limit;             /* for one simulated run, or 0 */
    const struct Module *module;     /* for a model with several entries, or NULL */
    const KnownAnswer *known_answer; /* for --self-test, or NULL */
} EmitOptions;

#endif
