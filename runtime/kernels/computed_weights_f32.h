/* Float convolutions with weights that are computed at run time. A call packs them in scratch, as
 * the compiler packs constant ones, and so should have many rows. */
#pragma once

#include "kernels/convolution_f32.h"
#include "kernels/depthwise_f32.h"
#include "shapes/computed_weights_f32.h"

typedef struct {
    const ImageShape *image;
    const FilterStrides *strides;
    int depth, width;
} PanelShape;

/* [tap][channel][lane], of which `count` lanes have filters. Returns the panel's end. Weights
 * mostly have the taps of a channel side by side, so those are read together. */
INLINE float *pack_panel_f32(const PanelShape *panel, float *restrict packed, const float *filters,
                             int count)
{
    const FilterStrides *strides = panel->strides;
    ptrdiff_t columns = panel->image->x.taps, taps = panel->image->y.taps * columns;
    for (ptrdiff_t channel = 0; channel < panel->depth; channel++)
        for (ptrdiff_t tap = 0; tap < taps; tap++) {
            const float *from = filters + tap / columns * strides->y + tap % columns * strides->x +
                                channel * strides->channel;
            float *to = packed + (tap * panel->depth + channel) * panel->width;
#pragma omp simd
            for (ptrdiff_t lane = 0; lane < count; lane++)
                to[lane] = from[lane * strides->filter];
            memset(to + count, 0, (size_t)(panel->width - count) * sizeof *to);
        }
    return packed + taps * panel->depth * panel->width;
}

INLINE float *pack_filters_f32(const PanelShape *panel, float *packed, const float *weights,
                               ptrdiff_t first, int count)
{
    ptrdiff_t step = panel->strides->filter;
    const float *filters = weights + panel->strides->offset + first * step;
    int whole = count - count % panel->width;
    for (int filter = 0; filter < whole; filter += panel->width)
        packed = pack_panel_f32(panel, packed, filters + filter * step, panel->width);
    return whole < count ? pack_panel_f32(panel, packed, filters + whole * step, count - whole)
                         : packed;
}

INLINE void computed_weights_f32(const ComputedWeightsF32 *shape, const float *input,
                                 const float *weights, const float *bias, const float *residual,
                                 float *output, void *scratch, int first, int last)
{
    const ImageShape *image = &shape->convolution.image;
    const TilingShape *tiling = &shape->convolution.tiling;
    PanelShape panel = {image, &shape->weights, image->channels / tiling->groups,
                        tiling->panel * LANES};
    float *end = (float *)scratch;
    for (ptrdiff_t group = 0; group < tiling->groups; group++)
        end = pack_filters_f32(&panel, end, weights, group * tiling->filters, tiling->filters);
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, shape->band);
        convolution_f32(&shape->convolution, input, (const float *)scratch, bias, residual, output,
                        end, row, row + count);
    }
}

INLINE void computed_depthwise_f32(const ComputedDepthwiseF32 *shape, const float *input,
                                   const float *weights, const float *bias, const float *residual,
                                   float *output, void *scratch, int first, int last)
{
    const ImageShape *image = &shape->depthwise.image;
    PanelShape panel = {image, &shape->weights, 1, LANES};
    pack_filters_f32(&panel, (float *)scratch, weights, 0, image->channels);
    depthwise_f32(&shape->depthwise, input, (const float *)scratch, bias, residual, output, first,
                  last);
}
