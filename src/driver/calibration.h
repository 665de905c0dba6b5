/* From the user's files of samples to the runs that --quantize and --calibrate learn from. */
#ifndef INGOT_DRIVER_CALIBRATION_H
#define INGOT_DRIVER_CALIBRATION_H

#include "import/import.h"
#include "pass/interpret/samples.h"

/* By name or in order, with samples along the first axis. */
typedef LIST(GivenInput) SampleFiles;

/* The samples fix the model's open sizes, if nothing else in the request does. */
void calibration_fix_sizes(Context *cx, SampleFiles files, ImportRequest *request);

/* `option` gave the files. `count` gets the number of samples, of which a run may take several. */
Samples calibration_read(const Graph *graph, SampleFiles files, const char *option, int64_t *count);

/* Refuses samples with a NaN or an infinity in them. */
void calibration_require_finite(Context *cx, const Tensor *samples, const char *source);

#endif
