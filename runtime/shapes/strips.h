/* How a depthwise kernel cuts up a row. */
#pragma once

enum { MAX_STRIP = 16, STRIP_PARTS = 3 };

/* A row is three runs of strips, of which only the middle one is sure to stay clear of the padding.
 * The others are usually one strip each, whose tests then fold away. */
typedef struct {
    int length;
    int ends[STRIP_PARTS];
} Strips;
