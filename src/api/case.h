/* A case: a folder with a model, its inputs, and answers that came from elsewhere. */
#ifndef INGOT_API_CASE_H
#define INGOT_API_CASE_H

#include "api/handle.h"

typedef struct {
    const char *folder;
    GivenInputs inputs, answers;
    /* Answers for its layers, in either form or in none. */
    const json_t *tensor_files; /* by a tensor's name, a file in the folder "tensors" */
    Table checksums;            /* a set of Checksum */
} CaseRun;

typedef struct {
    const char *folder;
    Model model;
    LIST(CaseRun) runs;       /* those of the folders run_N, or else the one of its own */
    const double *tolerances; /* the absolute one that it states for each output, or NULL */
} Case;

/* Of a tensor's row-major bytes. */
typedef struct {
    uint64_t bytes, crc32;
} Checksum;

const Case *case_read(Context *cx, const char *folder);
Runs case_inputs(Context *cx, const Case *self);
bool case_has_layers(const Case *self);
/* The stored answer for the model's tensor of this name, or NULL. */
const Tensor *case_layer_answer(Context *cx, const CaseRun *run, const char *name);

#endif
