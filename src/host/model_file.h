/* A model on disk, and the data files that it may name beside it. */
#ifndef INGOT_HOST_MODEL_FILE_H
#define INGOT_HOST_MODEL_FILE_H

#include "base/table.h"
#include "import/import.h"

/* Copies of a model's files, which stand in for them from then on. */
typedef struct {
    Context *keeper; /* takes a copy of each further file, unless it is NULL */
    Table *copies;   /* NULL without any */
} KeptFiles;

/* Fills the request's `model`, `read_beside` and `owner`. */
void model_file_open(Context *cx, const KeptFiles *kept, const char *path, ImportRequest *request);
/* Reads another file that is part of the model, such as a checkpoint. */
Bytes model_file_read(Context *cx, const KeptFiles *kept, const char *path);

#endif
