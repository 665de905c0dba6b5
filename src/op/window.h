/* The sliding window of convolutions and pools. Images are always channels-last:
 * [batch, spatial..., channels]. */
#ifndef INGOT_OP_WINDOW_H
#define INGOT_OP_WINDOW_H

#include "graph/graph.h"
#include "graph/sum.h"

enum { MAX_WINDOW_RANK = MAX_RANK - 2 };

typedef struct {
    int64_t size, stride, dilation;
    Size before, after; /* padding; a negative amount cuts */
    int64_t spread;     /* the input's elements lie this far apart, with padding between them */
} WindowAxis;

typedef struct {
    int64_t rank;
    WindowAxis axes[MAX_WINDOW_RANK];
} Window;

/* For an operator whose attributes start with a window. */
enum { WINDOW_SIZES = sizeof(Window) / sizeof(Size) };

/* A 1x...x1 window for `image`, which is refused if it has no spatial axis. */
Window window_for(Graph *g, Type image);
/* Sets the padding so that the output has ceil(input / stride) elements. An odd amount leaves the
 * extra element at the end, or at the start if `extra_first`. */
void window_pad_same(Graph *g, Window *window, Type image, bool extra_first);

/* Refuses sizes that are not positive, or so large that arithmetic on them could overflow. */
void window_axis_check(Context *cx, const Origin *origin, WindowAxis axis);
/* The distance that the window covers along an axis. */
int64_t window_reach(WindowAxis axis);
/* Whether its padding does, as SAME padding may with a stride. */
bool window_varies(const Window *window);
int64_t window_taps(const Window *window);
/* Checks the window, and returns `image` with the output's spatial sizes. */
Type window_output(Context *cx, const Origin *origin, const Window *window, Type image);

/* Opens a sum's loops over the taps for the output at `*at`, skipping those on padding. Leaves the
 * input's position in `*at`, and the tap's in axes 1 and up of `*tap`. */
void window_lower(Sum *sum, const Window *window, Type image, Index *at, Index *tap);
void window_describe(Text *text, const Window *window);

#endif
