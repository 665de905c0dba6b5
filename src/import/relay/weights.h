/* The two places where TVM keeps tensors: a dump's metadata section, and a .params file. */
#ifndef INGOT_IMPORT_RELAY_WEIGHTS_H
#define INGOT_IMPORT_RELAY_WEIGHTS_H

#include "base/table.h"
#include "base/tensor.h"
#include "import/source.h"

typedef struct Metadata Metadata;

/* `json` runs to the end of the source. */
Metadata *relay_read_metadata(Source *source, const char *json);
/* The TVM that printed the dump, as "0.7.0", or "" if it does not say. `metadata` may be NULL. */
const char *relay_tvm_version(const Metadata *metadata);
/* meta[relay.Constant][index], written at `at`. `metadata` is NULL if the dump has none. */
Tensor relay_constant(Source *source, const char *at, Metadata *metadata, int64_t index);

/* Tensors, as views of `file`, by the names that the text form gives their variables. */
Table relay_read_params(Context *cx, const char *path, Bytes file);

#endif
