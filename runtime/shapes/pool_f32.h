/* The shape of a float pool. */
#pragma once

#include "shapes/finish.h"
#include "shapes/image.h"

typedef struct {
    ImageShape image;
    int kind;
    FinishShape finish;
} PoolF32;
