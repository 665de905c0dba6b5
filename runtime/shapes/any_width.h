/* The shapes of depthwise convolutions whose rows vary in width. Their `strips` are left empty. */
#pragma once

#include "shapes/depthwise_f32.h"
#include "shapes/depthwise_i8.h"

/* The most padding beside a row. */
typedef struct {
    int before, after;
} Margins;

typedef struct {
    DepthwiseF32 depthwise;
    Margins margins;
} AnyWidthF32;

typedef struct {
    DepthwiseI8 depthwise;
    Margins margins;
} AnyWidthI8;
