/* Direct code for the operators that take most of a model's time. The interpreter evaluates any
 * other by its definition, which is some fifty times slower. */
#ifndef INGOT_PASS_INTERPRET_SHORTCUTS_H
#define INGOT_PASS_INTERPRET_SHORTCUTS_H

#include "op/window.h"

typedef struct Task Task;

/* Constant weights, as a product reads them. They outlast the task that packed them. */
typedef struct {
    Context *cx;
    double *weights;
} Packed;

/* The work of one node at fixed sizes. Its operands and its result stay where they are from run to
 * run. A node whose sizes vary gets a new task each time. */
struct Task {
    const Node *node;
    const Tensor *in;
    void *result; /* row-major */
    void (*run)(const Task *task);
    void *details;
    Packed *packed;
};

/* Each of these sets `run`, and `details` if it needs any, or else returns false. */
bool shortcut_rows(Context *cx, Task *task);
bool shortcut_windows(Context *cx, Task *task);

/* The pixel of the image that a tap of a result's pixel reads, counted from 1; 0 on padding. */
int32_t window_source(const Window *window, Type image, Type result, int64_t pixel, int64_t tap);

#endif
