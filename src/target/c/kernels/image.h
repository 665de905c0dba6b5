/* Convolutions, matrix products, pools and reductions, all seen as a window over 2-D images. */
#ifndef INGOT_TARGET_C_KERNELS_IMAGE_H
#define INGOT_TARGET_C_KERNELS_IMAGE_H

#include <string.h>

#include "op/window.h"
#include "shapes/image.h"
#include "shapes/strips.h"
#include "target/c/isa.h"

typedef struct {
    int64_t in, out;
    WindowAxis window;
} ImageAxis;

typedef struct {
    int64_t batch, channels;
    ImageAxis y, x;
} Image;

/* A product's constant weights, read where they lie. */
typedef struct {
    const char *data;
    DType dtype;                  /* as they are stored; a float32 product may have 16-bit ones */
    int64_t count, depth, groups; /* filters in all, and input channels for each */
    int64_t filter_step, y_step, x_step, channel_step; /* in bytes */
} Filters;

typedef struct {
    Image image;
    Filters filters;
} Product;

ImageAxis image_plain_axis(int64_t size);
bool image_axis_is_plain(const ImageAxis *axis);
/* The window has one or two axes. */
Image image_of_window(const Window *window, Type input, Type output);

/* Whether `node` is a convolution or matrix product that the tiled kernels can do. */
bool product_of(const Node *node, Product *product);
bool filters_are_depthwise(const Filters *filters);
bool product_is_depthwise(const Node *node, Product *product);

static inline const char *filter_at(const Filters *filters, int64_t filter, int64_t y, int64_t x,
                                    int64_t channel)
{
    return filters->data + filter * filters->filter_step + y * filters->y_step +
           x * filters->x_step + channel * filters->channel_step;
}

static inline float filter_real(const Filters *filters, int64_t filter, int64_t y, int64_t x,
                                int64_t channel)
{
    const char *at = filter_at(filters, filter, y, x, channel);
    if (filters->dtype != DTYPE_FLOAT32)
        return (float)value_load(filters->dtype, at).real;
    float weight;
    memcpy(&weight, at, sizeof weight);
    return weight;
}

static inline int64_t filter_integer(const Filters *filters, int64_t filter, int64_t y, int64_t x,
                                     int64_t channel)
{
    const char *at = filter_at(filters, filter, y, x, channel);
    return filters->dtype == DTYPE_INT8 ? (int)(int8_t)*at : value_load(filters->dtype, at).integer;
}

/* These mirror runtime/kernels/image.h and stage.h. */
int64_t image_span(const ImageAxis *axis, int64_t outputs);
int64_t image_staged_elements(const Image *image, int64_t rows);
bool image_is_padded(const Image *image);
/* The outputs whose windows meet no padding; low > high if there are none. */
Range image_inside(const ImageAxis *axis);

void layer_image(LayerBuilder *layer, const ImageShape *shape, const Image *image);
/* Sets the way a depthwise kernel cuts up its rows. */
void layer_strips(LayerBuilder *layer, const Strips *shape, const Image *image, int64_t longest);

#endif
