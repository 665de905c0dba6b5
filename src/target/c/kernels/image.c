#include "target/c/kernels/image.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "op/product.h"

/* A depthwise kernel unrolls the columns of its window. */
enum { MAX_DEPTHWISE_COLUMNS = 32 };

ImageAxis image_plain_axis(int64_t size)
{
    return (ImageAxis){size, size, {.size = 1, .stride = 1, .dilation = 1, .spread = 1}};
}

Image image_of_window(const Window *window, Type input, Type output)
{
    Image image = {input.dims[0],
                   type_dim(input, -1),
                   {input.dims[1], output.dims[1], window->axes[0]},
                   image_plain_axis(1)};
    if (window->rank == 2)
        image.x = (ImageAxis){input.dims[2], output.dims[2], window->axes[1]};
    return image;
}

bool image_axis_is_plain(const ImageAxis *axis)
{
    return axis->in == axis->out && axis->window.size == 1 && axis->window.stride == 1 &&
           axis->window.spread == 1 && axis->window.before == 0;
}

static Filters filters_in(const Tensor *weights, int filter_axis, int channel_axis)
{
    int64_t size = (int64_t)dtype_size(tensor_stored_dtype(weights));
    return (Filters){.data = (const char *)weights->data + weights->layout.offset * size,
                     .dtype = tensor_stored_dtype(weights),
                     .count = weights->type.dims[filter_axis],
                     .depth = weights->type.dims[channel_axis],
                     .groups = 1,
                     .filter_step = weights->layout.strides[filter_axis] * size,
                     .channel_step = weights->layout.strides[channel_axis] * size};
}

/* A matrix is one tall image, one pixel wide. */
static Image matrix_image(Type input)
{
    return (Image){1, type_dim(input, -1), image_plain_axis(type_span(input, 0, input.rank - 1)),
                   image_plain_axis(1)};
}

static Product convolution_product(const Node *node)
{
    const Convolution *convolution = convolution_of(node);
    const Tensor *weights = constant_of(node->in[1]);
    int64_t size = (int64_t)dtype_size(tensor_stored_dtype(weights));
    Product product = {image_of_window(&convolution->window, node->in[0]->type, node->type),
                       filters_in(weights, 0, weights->type.rank - 1)};
    product.filters.groups = convolution->groups;
    product.filters.y_step = weights->layout.strides[1] * size;
    product.filters.x_step = weights->layout.strides[2] * size;
    if (image_axis_is_plain(&product.image.y) && image_axis_is_plain(&product.image.x))
        product.image = matrix_image(node->in[0]->type);
    return product;
}

bool product_of(const Node *node, Product *product)
{
    if (node->op != &op_convolution && node->op != &op_matmul)
        return false;
    const Tensor *tensor = constant_of(node->in[1]);
    int rank = node->type.rank;
    if (!tensor || type_count(node->in[0]->type) == 0)
        return false;
    if (node->op == &op_matmul) {
        *product =
            (Product){matrix_image(node->in[0]->type), filters_in(tensor, rank - 1, rank - 2)};
        return type_span(tensor->type, 0, rank - 2) == 1;
    }
    if (rank > 4)
        return false;
    *product = convolution_product(node);
    /* Kernels index a staged row with an int. */
    const Image *image = &product->image;
    return image_span(&image->x, image->x.out) * image->channels <=
           MAX_ELEMENTS / image_span(&image->y, 1);
}

bool filters_are_depthwise(const Filters *filters)
{
    return filters->depth == 1 && filters->count == filters->groups && filters->groups > 1;
}

bool product_is_depthwise(const Node *node, Product *product)
{
    if (node->op != &op_convolution || !product_of(node, product))
        return false;
    Image *image = &product->image;
    Filters *filters = &product->filters;
    /* Strips run along rows, so an image that is one column is better seen as one row. */
    if (image_axis_is_plain(&image->x) && image->x.in == 1) {
        image->x = image->y;
        image->y = image_plain_axis(1);
        filters->x_step = filters->y_step;
    }
    return filters_are_depthwise(filters) && image->y.window.spread == 1 &&
           image->x.window.spread == 1 && image->x.window.size <= MAX_DEPTHWISE_COLUMNS;
}

int64_t image_span(const ImageAxis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->window.stride + window_reach(axis->window);
}

int64_t image_staged_elements(const Image *image, int64_t rows)
{
    return image_span(&image->y, smaller(rows, image->y.out)) *
           image_span(&image->x, image->x.out) * image->channels;
}

static bool axis_is_padded(const ImageAxis *axis)
{
    return axis->window.before != 0 || axis->window.spread != 1 ||
           image_span(axis, axis->out) > axis->in;
}

bool image_is_padded(const Image *image)
{
    return axis_is_padded(&image->y) || axis_is_padded(&image->x);
}

Range image_inside(const ImageAxis *axis)
{
    WindowAxis window = axis->window;
    int64_t last = divide_down(axis->in + window.before - window_reach(window), window.stride);
    return (Range){larger(divide_up(window.before, window.stride), 0),
                   clamped(last, -1, axis->out - 1)};
}

static void layer_axis(LayerBuilder *layer, const AxisShape *shape, const ImageAxis *axis)
{
    SHAPE_SET(layer, shape, in, axis->in);
    SHAPE_SET(layer, shape, out, axis->out);
    SHAPE_SET(layer, shape, taps, axis->window.size);
    SHAPE_SET(layer, shape, stride, axis->window.stride);
    SHAPE_SET(layer, shape, dilation, axis->window.dilation);
    SHAPE_SET(layer, shape, pad, axis->window.before);
    SHAPE_SET(layer, shape, spread, axis->window.spread);
}

void layer_image(LayerBuilder *layer, const ImageShape *shape, const Image *image)
{
    layer_axis(layer, SHAPE_PART(layer, shape, y), &image->y);
    layer_axis(layer, SHAPE_PART(layer, shape, x), &image->x);
    SHAPE_SET(layer, shape, channels, image->channels);
}

void layer_strips(LayerBuilder *layer, const Strips *shape, const Image *image, int64_t longest)
{
    const ImageAxis *x = &image->x;
    int64_t length = divide_up(x->out, divide_up(x->out, longest));
    Range inside = image_inside(x);
    int64_t left = smaller(round_up(inside.low, length), x->out);
    int64_t middle = larger((inside.high + 1) / length * length, left);
    SHAPE_SET(layer, shape, length, length);
    _Static_assert(sizeof shape->ends == sizeof(int[3]), "left, middle and right");
    SHAPE_SET_SYMBOL(
        layer, shape, ends,
        format(layer_context(layer), "{%d, %d, %d}", (int)left, (int)middle, (int)x->out));
}
