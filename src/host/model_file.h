/* A model on disk, and the data files that it may name beside it. */
#ifndef INGOT_HOST_MODEL_FILE_H
#define INGOT_HOST_MODEL_FILE_H

#include "import/import.h"

/* Fills the request's `model`, `read_beside` and `owner`. */
void model_file_open(Context *cx, const char *path, ImportRequest *request);

#endif
