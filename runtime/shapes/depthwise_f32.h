/* The shape of a float depthwise convolution. */
#pragma once

#include "shapes/finish.h"
#include "shapes/image.h"
#include "shapes/strips.h"

typedef struct {
    ImageShape image;
    Strips strips;
    FinishShape finish;
    int prefetches;
    int panel; /* as runtime/kernels/strip.h has it */
} DepthwiseF32;
