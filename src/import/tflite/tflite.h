/* Reads TensorFlow Lite models. Integer results equal those of TensorFlow's reference kernels. */
#ifndef INGOT_IMPORT_TFLITE_TFLITE_H
#define INGOT_IMPORT_TFLITE_TFLITE_H

#include "import/import.h"

/* By the file identifier. */
bool tflite_recognize(Bytes model);
Graph *tflite_import(Context *cx, const ImportRequest *request);
/* The request without the options that only other signatures than its own have a use for. */
const ImportRequest *tflite_own_request(Context *cx, const ImportRequest *request);
/* Divides a request without --entry among the model's signatures. */
EntryRequests tflite_entries(Context *cx, const ImportRequest *request);
/* Rows for docs/operators.md. */
OperatorEntries tflite_operators(Context *cx);

#endif
