#include "op/window.h"

#include <inttypes.h>

#include "base/integer.h"

/* Far above any real window, and small enough that no product of two overflows. */
enum { MAX_WINDOW_VALUE = 1 << 24 };

Window window_for(Graph *g, Type image)
{
    if (image.rank < 3)
        graph_fail_shapes(g, "%s has no spatial axis to slide a window along",
                          type_text(g->cx, image));
    Window window = {.rank = image.rank - 2};
    for (int i = 0; i < window.rank; i++)
        window.axes[i] = (WindowAxis){.size = 1, .stride = 1, .dilation = 1, .spread = 1};
    return window;
}

void window_axis_check(Context *cx, const Origin *origin, WindowAxis axis)
{
    int64_t least = smaller(smaller(axis.size, axis.stride), smaller(axis.dilation, axis.spread));
    int64_t most = larger(larger(axis.size, axis.stride), larger(axis.dilation, axis.spread));
    if (least < 1 || most > MAX_WINDOW_VALUE)
        fail_at(cx, origin, "a window's size, stride and dilation must be from 1 to %d",
                MAX_WINDOW_VALUE);
    Range before = size_range(cx, axis.before), after = size_range(cx, axis.after);
    if (smaller(before.low, after.low) < -MAX_WINDOW_VALUE ||
        larger(before.high, after.high) > MAX_WINDOW_VALUE)
        fail_at(cx, origin, "a window's padding must be at most %d", MAX_WINDOW_VALUE);
}

int64_t window_reach(WindowAxis axis)
{
    return (axis.size - 1) * axis.dilation + 1;
}

void window_pad_same(Graph *g, Window *window, Type image, bool extra_first)
{
    Context *cx = g->cx;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        window_axis_check(g->cx, g->origin, *axis);
        Size unused = size_remainder(cx, size_subtract(cx, image.dims[1 + i], 1), axis->stride);
        Size total = size_subtract(cx, window_reach(*axis) - 1, unused);
        axis->before =
            size_divide_down(cx, size_add(cx, size_maximum(cx, total, 0), extra_first), 2);
        /* A total below 0 only cuts what no window reaches. It keeps the output's formula simple.
         */
        axis->after =
            size_subtract(cx, size_varies(total) ? total : larger(total, 0), axis->before);
    }
}

bool window_varies(const Window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (size_varies(window->axes[i].before) || size_varies(window->axes[i].after))
            return true;
    return false;
}

int64_t window_taps(const Window *window)
{
    int64_t taps = 1;
    for (int i = 0; i < window->rank; i++)
        taps = smaller(taps * window->axes[i].size, MAX_ELEMENTS);
    return taps;
}

static Size spread_size(Context *cx, WindowAxis axis, Size size)
{
    Size spread = size_affine(cx, size, axis.spread, 1 - axis.spread);
    return axis.spread == 1 ? size : size_maximum(cx, spread, 0);
}

Type window_output(Context *cx, const Origin *origin, const Window *window, Type image)
{
    if (image.rank != window->rank + 2)
        fail_at(cx, origin, "a window with %" PRId64 " axes does not fit %s", window->rank,
                type_text(cx, image));
    Type output = image;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        window_axis_check(cx, origin, axis);
        Size padded = size_add(cx, size_add(cx, axis.before, axis.after),
                               spread_size(cx, axis, image.dims[1 + i]));
        int64_t most = size_range(cx, padded).high;
        if (most < window_reach(axis) || most > MAX_ELEMENTS)
            fail_at(cx, origin,
                    "a window that spans %" PRId64 " does not fit spatial axis %d, "
                    "of size %" PRId64 " with its padding",
                    window_reach(axis), i, most);
        Size travel = size_subtract(cx, padded, window_reach(axis));
        output.dims[1 + i] = size_add(cx, size_divide_down(cx, travel, axis.stride), 1);
    }
    return output;
}

void window_lower(Sum *sum, const Window *window, Type image, Index *at, Index *tap)
{
    Lowering *lw = sum->lw;
    Context *cx = lw->cx;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        Expr *start =
            index_affine(cx, at->at[1 + i], axis.stride, size_subtract(cx, 0, axis.before));
        tap->at[1 + i] = sum_for(sum, "tap", axis.size);
        Expr *source = index_scale_add(cx, tap->at[1 + i], axis.dilation, start);
        source = lower_let(lw, "source", source);
        lower_if(lw, index_inside(cx, source, spread_size(cx, axis, image.dims[1 + i])));
        lower_if(lw, expr_with(cx, SCALAR_EQUAL, index_remainder(cx, source, axis.spread), 0));
        at->at[1 + i] = index_divide(cx, source, axis.spread);
    }
}

void window_describe(Text *text, const Window *window)
{
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        text_print(text, "%s[size=%" PRId64, text->size ? " " : "", axis.size);
        if (axis.stride != 1)
            text_print(text, " stride=%" PRId64, axis.stride);
        if (axis.dilation != 1)
            text_print(text, " dilation=%" PRId64, axis.dilation);
        if (axis.spread != 1)
            text_print(text, " spread=%" PRId64, axis.spread);
        if (axis.before || axis.after)
            text_print(text, " pad=%s,%s", size_text(text->cx, axis.before),
                       size_text(text->cx, axis.after));
        text_add(text, "]");
    }
}
