#include "target/c/kernels/image.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "op/product.h"

/* A depthwise kernel unrolls the columns of its window. */
enum { MAX_DEPTHWISE_COLUMNS = 32 };

ImageAxis image_plain_axis(Size size)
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

static ImageAxis axis_at_bounds(ImageAxis axis)
{
    axis.in = size_bound(axis.in);
    axis.out = size_bound(axis.out);
    axis.window.before = size_bound(axis.window.before);
    axis.window.after = size_bound(axis.window.after);
    return axis;
}

Image image_at_bounds(const Image *image)
{
    return (Image){size_bound(image->batch), image->channels, axis_at_bounds(image->y),
                   axis_at_bounds(image->x)};
}

bool image_axis_varies(const ImageAxis *axis)
{
    return size_varies(axis->in) || size_varies(axis->out) || size_varies(axis->window.before);
}

Size image_all_rows(Context *cx, const Image *image)
{
    return size_multiply(cx, image->batch, image->y.out);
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

Image image_of_matrix(Context *cx, Type input)
{
    return (Image){1, type_dim(input, -1),
                   image_plain_axis(type_extent(cx, input, 0, input.rank - 1)),
                   image_plain_axis(1)};
}

int convolution_y_axis(const Node *node)
{
    return convolution_of(node)->window.rank == 3 ? 2 : 1;
}

static Image image_between(Context *cx, const Node *node, Type input, Type output)
{
    Window window = convolution_of(node)->window;
    if (window.rank == 3) {
        window = (Window){2, {window.axes[1], window.axes[2]}};
        input = type_with_dim(type_without_axis(input, 0), 0, type_extent(cx, input, 0, 2));
        output = type_without_axis(output, 0);
    }
    Image image = image_of_window(&window, input, output);
    bool is_matrix = image_axis_is_plain(&image.y) && image_axis_is_plain(&image.x);
    return is_matrix ? image_of_matrix(cx, input) : image;
}

Image convolution_image(Context *cx, const Node *node)
{
    return image_between(cx, node, node->in[0]->type, node->type);
}

static Image image_of_bounds(const Node *node)
{
    Image image =
        image_between(NULL, node, type_at_bounds(node->in[0]->type), type_at_bounds(node->type));
    return image_at_bounds(&image);
}

static bool slides_over_planes(const Node *node)
{
    const Window *window = &convolution_of(node)->window;
    ImageAxis first = {node->in[0]->type.dims[1], node->type.dims[1], window->axes[0]};
    return window->rank < 3 || (window->rank == 3 && image_axis_is_plain(&first));
}

bool convolution_fits_tiles(const Node *node)
{
    if (node->op != &op_convolution || !type_count(node->in[0]->type) || !slides_over_planes(node))
        return false;
    Image image = image_of_bounds(node);
    return image_can_be_staged(&image);
}

static Product convolution_product(Context *cx, const Node *node, Type input, Type output)
{
    const Tensor *weights = constant_of(node->in[1]);
    int64_t size = (int64_t)dtype_size(tensor_stored_dtype(weights));
    Product product = {image_between(cx, node, input, output),
                       filters_in(weights, 0, weights->type.rank - 1)};
    product.filters.groups = convolution_of(node)->groups;
    product.filters.y_step = weights->layout.strides[convolution_y_axis(node)] * size;
    product.filters.x_step = weights->layout.strides[convolution_y_axis(node) + 1] * size;
    return product;
}

static Product product_between(Context *cx, const Node *node, Type input, Type output)
{
    if (node->op == &op_convolution)
        return convolution_product(cx, node, input, output);
    return (Product){image_of_matrix(cx, input),
                     filters_in(constant_of(node->in[1]), output.rank - 1, output.rank - 2)};
}

Product product_actual(Context *cx, const Node *node)
{
    return product_between(cx, node, node->in[0]->type, node->type);
}

/* Kernels index a staged row with an int. */
bool image_can_be_staged(const Image *image)
{
    return image_span(&image->x, image->x.out) * image->channels <=
           MAX_ELEMENTS / image_span(&image->y, 1);
}

bool product_of(const Node *node, Product *product)
{
    if (node->op != &op_convolution && node->op != &op_matmul)
        return false;
    const Tensor *tensor = constant_of(node->in[1]);
    int rank = node->type.rank;
    if (!tensor || type_count(node->in[0]->type) == 0)
        return false;
    if (node->op == &op_convolution && !convolution_fits_tiles(node))
        return false;
    *product =
        product_between(NULL, node, type_at_bounds(node->in[0]->type), type_at_bounds(node->type));
    product->image = image_at_bounds(&product->image);
    return node->op == &op_convolution || type_span(tensor->type, 0, rank - 2) == 1;
}

bool filters_are_depthwise(const Filters *filters)
{
    return filters->depth == 1 && filters->count == filters->groups && filters->groups > 1;
}

bool image_is_column(const Image *image)
{
    return image_axis_is_plain(&image->x) && image->x.in == 1;
}

Image image_laid_flat(Image image)
{
    return image_is_column(&image)
               ? (Image){image.batch, image.channels, image_plain_axis(1), image.y}
               : image;
}

bool convolution_is_depthwise(const Node *node)
{
    Type weights = node->in[1]->type;
    Filters filters = {.count = weights.dims[0],
                       .depth = type_dim(weights, -1),
                       .groups = convolution_of(node)->groups};
    Image image = image_laid_flat(image_of_bounds(node));
    return filters_are_depthwise(&filters) && image.y.window.spread == 1 &&
           image.x.window.spread == 1 && image.x.window.size <= MAX_DEPTHWISE_COLUMNS;
}

bool product_is_depthwise(const Node *node)
{
    Product product;
    return node->op == &op_convolution && product_of(node, &product) &&
           convolution_is_depthwise(node);
}

Product depthwise_actual(Context *cx, const Node *node)
{
    Product product = product_actual(cx, node);
    if (image_is_column(&product.image))
        product.filters.x_step = product.filters.y_step;
    product.image = image_laid_flat(product.image);
    return product;
}

int64_t image_span(const ImageAxis *axis, Size outputs)
{
    return (size_bound(outputs) - 1) * axis->window.stride + window_reach(axis->window);
}

int64_t image_staged_elements(const Image *image, Size rows)
{
    return image_span(&image->y, smaller(size_bound(rows), size_bound(image->y.out))) *
           image_span(&image->x, image->x.out) * image->channels;
}

Size image_staged_row(Context *cx, const Image *image)
{
    WindowAxis x = image->x.window;
    Size span = size_affine(cx, image->x.out, x.stride, window_reach(x) - x.stride);
    return size_multiply(cx, span, image->channels);
}

static bool axis_is_padded(const ImageAxis *axis)
{
    if (axis->window.before != 0 || axis->window.spread != 1)
        return true;
    return image_axis_varies(axis) ? size_bound(axis->window.after) > 0
                                   : image_span(axis, axis->out) > axis->in;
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

void layer_margins(LayerBuilder *layer, const Margins *shape, const Image *image)
{
    SHAPE_SET(layer, shape, before, size_bound(image->x.window.before));
    SHAPE_SET(layer, shape, after, size_bound(image->x.window.after));
}
