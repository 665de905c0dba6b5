/* NAME.weights for --weights runtime. runtime/shapes/weights_file.h has its form. */
#ifndef INGOT_TARGET_PASSED_WEIGHTS_H
#define INGOT_TARGET_PASSED_WEIGHTS_H

#include "target/output.h"

/* Where its fingerprint goes in the code, which cannot know that before it is whole. */
#define FINGERPRINT_PLACE "0x@fingerprint@"

typedef struct PassedWeights {
    LIST(Bytes) parts;
    int64_t alignment;
    int64_t data_bytes; /* so far */
} PassedWeights;

/* Returns where the bytes lie, counted from the first constant. They must outlive the file. */
int64_t passed_weights_add(Context *cx, PassedWeights *weights, Bytes bytes);

/* Once all is added: where the first constant lies in the file, and the file's length. */
int64_t passed_weights_start(const PassedWeights *weights);
int64_t passed_weights_bytes(const PassedWeights *weights);

/* At most, what a file has beside so many bytes of constants. */
int64_t passed_weights_overhead(int64_t data_bytes);

/* Takes the fingerprint of the output's code, puts it in its places, and adds the file. */
void passed_weights_finish(Context *cx, const PassedWeights *weights, const char *name,
                           Output *output);

/* Whether these are such a file, for whatever code, and undamaged. */
bool passed_weights_are_intact(Context *cx, Bytes contents);

#endif
