/* Products of two int8 activations. Four columns of the right one are packed at a time, as int16
 * with no zero point, and the left one's rows pass them where they lie. The left zero point is then
 * a bias for each column. A core's header defines the three functions that come first. */
#pragma once

#include "portable/narrow.h"
#include "shapes/cortex_m/matmul.h"

typedef struct {
    int32_t bias[PANEL_COLUMNS];
    const int16_t *panel;
    int depth, step; /* of a row of the left operand, and from one to the next */
    const int8_t *left;
    int32_t *sums;
    int rows;
} PanelJob;

/* Where a panel has an element, and the distance to that of the next column. */
INLINE int panel_place(int k);
INLINE int panel_spacing(void);
SHARED void multiply_panel(const PanelJob *job);

INLINE void multiply_panel_in_c(const PanelJob *job)
{
    for (int row = 0; row < job->rows; row++) {
        const int8_t *left = job->left + row * job->step;
        int32_t sums[] = {job->bias[0], job->bias[1], job->bias[2], job->bias[3]};
        for (int k = 0; k < job->depth; k++)
            UNROLLED (i, PANEL_COLUMNS)
                sums[i] += left[k] * job->panel[panel_place(k) + i * panel_spacing()];
        UNROLLED (i, PANEL_COLUMNS)
            job->sums[row * PANEL_COLUMNS + i] = sums[i];
    }
}

SHARED void pack_panel(const MatmulShape *shape, const int8_t *right, int16_t *panel, int32_t *bias)
{
    int32_t totals[PANEL_COLUMNS] = {0};
    int zero = shape->right_zero, row = shape->right.row, column = shape->right.column;
    for (int k = 0, depth = shape->depth; k < depth; k++, right += row)
        UNROLLED (i, PANEL_COLUMNS) {
            int value = right[i * column] - zero;
            panel[panel_place(k) + i * panel_spacing()] = (int16_t)value;
            totals[i] += value;
        }
    UNROLLED (i, PANEL_COLUMNS)
        bias[i] = -shape->left_zero * totals[i];
}

SHARED void narrow_panel_generally(const ResultShape *to, const int32_t *sums,
                                   const int32_t *scales, int8_t *output, int rows)
{
    for (; rows > 0; rows--, sums += PANEL_COLUMNS, output += to->stride)
        narrow_sums(to, sums, scales, output, 0, PANEL_COLUMNS);
}

INLINE const int8_t *matrix_of(const MatmulShape *shape, const void *operand,
                               const Strides *strides, int batch)
{
    return (const int8_t *)operand + strides->offset + batch / shape->inner_batch * strides->outer +
           batch % shape->inner_batch * strides->inner;
}

/* Where the columns do not fill the last panel, it moves back to end with them. */
SHARED void matmul_panels(const MatmulShape *shape, const void *left, const void *right,
                          const int32_t *scales, void *output, void *scratch, int first, int last)
{
    int32_t *sums = (int32_t *)scratch;
    int16_t *panel = (int16_t *)(sums + PANEL_ROWS * PANEL_COLUMNS);
    PanelJob job;
    job.panel = panel;
    job.depth = shape->depth;
    job.step = shape->left.row;
    job.sums = sums;
    int size = shape->to.rounding == ROUND_NOT ? 4 : 1, stride = shape->to.stride;
    for (int rows; first < last; first += rows) {
        int batch = first / shape->rows, top = first % shape->rows;
        const int8_t *from = matrix_of(shape, left, &shape->left, batch) + top * job.step;
        const int8_t *columns = matrix_of(shape, right, &shape->right, batch);
        rows = least(last - first, shape->rows - top);
        for (int next = 0; next < shape->columns; next += PANEL_COLUMNS) {
            int column = least(next, shape->columns - PANEL_COLUMNS);
            int8_t *results = (int8_t *)output + (size_t)first * stride + column * size;
            pack_panel(shape, columns + column * shape->right.column, panel, job.bias);
            for (int row = 0; row < rows; row += PANEL_ROWS) {
                job.left = from + row * job.step;
                job.rows = least(rows - row, PANEL_ROWS);
                multiply_panel(&job);
                shape->narrow(&shape->to, sums, scales, results + row * stride, job.rows);
            }
        }
    }
}
