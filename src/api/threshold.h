/* Where the single score of a classifier divides its two classes. A model's file does not say
 * whether that score is a logit or a probability. */
#ifndef INGOT_API_THRESHOLD_H
#define INGOT_API_THRESHOLD_H

#include "driver/compile.h"

/* For each sample, the model's real score and the right class, which is 0 or 1. */
typedef struct {
    const double *scores, *classes;
    int64_t count;
} Scored;

/* 0 for logits and 0.5 for probabilities. Fails if they could be either, and it matters. */
double threshold_choose(Context *cx, const CompileRequest *request, Scored samples);

#endif
