/* Convolutions, matrix products, pools and reductions, all seen as a window over 2-D images. */
#ifndef INGOT_TARGET_C_KERNELS_IMAGE_H
#define INGOT_TARGET_C_KERNELS_IMAGE_H

#include <string.h>

#include "op/window.h"
#include "shapes/any_width.h"
#include "target/c/isa.h"

typedef struct {
    Size in, out;
    WindowAxis window;
} ImageAxis;

typedef struct {
    Size batch;
    int64_t channels;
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

ImageAxis image_plain_axis(Size size);
bool image_axis_is_plain(const ImageAxis *axis);
/* The window has one or two axes. */
Image image_of_window(const Window *window, Type input, Type output);
/* A matrix is one tall image, one pixel wide. */
Image image_of_matrix(Context *cx, Type input);
Image image_at_bounds(const Image *image);
/* Whether a row's width or padding does. */
bool image_axis_varies(const ImageAxis *axis);
/* The output rows of all images. */
Size image_all_rows(Context *cx, const Image *image);

/* Whether `node` is a convolution whose image the tiled kernels can take, whatever its weights. A
 * window of three axes must be flat: the planes are then a batch of images. */
bool convolution_fits_tiles(const Node *node);
/* The axis of its input, weights and result that the image calls y. */
int convolution_y_axis(const Node *node);
Image convolution_image(Context *cx, const Node *node);
/* Whether the depthwise kernels can take a convolution that fits. */
bool convolution_is_depthwise(const Node *node);
/* Their strips run along rows, so an image that is one column is better seen as one row. */
bool image_is_column(const Image *image);
Image image_laid_flat(Image image);

/* Whether `node` is a convolution or matrix product that the tiled kernels can do. Sizes that vary
 * are given at their bounds. */
bool product_of(const Node *node, Product *product);
bool filters_are_depthwise(const Filters *filters);
bool product_is_depthwise(const Node *node);
/* A product that passed one of those, with its sizes as they are in each run. */
Product product_actual(Context *cx, const Node *node);
Product depthwise_actual(Context *cx, const Node *node);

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

/* These mirror runtime/kernels/image.h and stage.h, and give the most that any run needs. */
int64_t image_span(const ImageAxis *axis, Size outputs);
int64_t image_staged_elements(const Image *image, Size rows);
bool image_can_be_staged(const Image *image);
bool image_is_padded(const Image *image);
/* The elements in one staged row of this run. */
Size image_staged_row(Context *cx, const Image *image);
/* For a fixed axis, the outputs whose windows meet no padding; low > high if there are none. */
Range image_inside(const ImageAxis *axis);

void layer_image(LayerBuilder *layer, const ImageShape *shape, const Image *image);
/* Sets the way a depthwise kernel cuts up its rows. */
void layer_strips(LayerBuilder *layer, const Strips *shape, const Image *image, int64_t longest);
/* Instead of that, where the rows vary in width. */
void layer_margins(LayerBuilder *layer, const Margins *shape, const Image *image);

#endif
