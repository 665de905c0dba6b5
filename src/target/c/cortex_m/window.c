#include "target/c/cortex_m/window.h"

#include "op/product.h"

Core core_for(const PlanOptions *options)
{
    Core core = isa_of(options->target)->core;
    return core == CORE_NONE ? CORE_PORTABLE : core;
}

Core core_of(const Match *match)
{
    return core_for(match->options);
}

bool spread_product_of(const Node *node, Product *product)
{
    if (!product_of(node, product) || (node->op == &op_convolution && node->type.rank > 4))
        return false;
    if (node->op != &op_convolution)
        return true;
    Image actual = window_actual_image(NULL, node);
    product->image = image_at_bounds(&actual);
    return image_is_pointwise(&actual) == image_is_pointwise(&product->image);
}

bool image_is_spread(const Image *image)
{
    return image->y.window.spread > 1 || image->x.window.spread > 1;
}

bool window_product_of(const Node *node, Product *product)
{
    return spread_product_of(node, product) && !image_is_spread(&product->image);
}

Image window_actual_image(Context *cx, const Node *node)
{
    if (node->op == &op_convolution)
        return image_of_window(&convolution_of(node)->window, node->in[0]->type, node->type);
    return product_actual(cx, node).image;
}

int64_t image_taps(const Image *image)
{
    return image->y.window.size * image->x.window.size;
}

int64_t image_rows(const Image *image)
{
    return image->batch * image->y.out;
}

bool image_is_pointwise(const Image *image)
{
    return image_axis_is_plain(&image->y) && image_axis_is_plain(&image->x);
}

const char *core_function(Context *cx, const char *family, Core core)
{
    static const char *const names[] = {
        [CORE_PORTABLE] = "portable", [CORE_DSP] = "dsp", [CORE_HELIUM] = "helium"};
    return format(cx, "%s_%s", family, names[core]);
}

const char *core_file(Context *cx, const char *family, Core core)
{
    return format(cx, "%s/%s.h", core == CORE_PORTABLE ? "portable" : "cortex_m",
                  core_function(cx, family, core));
}

const WindowShape *layer_core_call(LayerBuilder *layer, const char *family, Core core)
{
    Context *cx = layer_context(layer);
    return LAYER_CALL(layer, core_file(cx, family, core), core_function(cx, family, core),
                      WindowShape);
}

void layer_window_input(LayerBuilder *layer, const Image *image, const Node *input, ShapeField held)
{
    ImageAxis y = image_at_bounds(image).y;
    RowWindow window = {y.in, y.out, y.window.stride, y.window.before, window_reach(y.window)};
    Size rows = image_all_rows(layer_context(layer), image);
    layer_rows(layer, rows, rows);
    layer_spread_operand(layer, "input", input, window, y.window.spread, held);
}

void layer_window(LayerBuilder *layer, const WindowShape *shape, const Image *image,
                  const Node *input)
{
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    if (input->type.dtype == DTYPE_UINT8)
        SHAPE_SET(layer, shape, flip, INT8_MIN);
    layer_window_input(layer, image, input, SHAPE_INTEGER(shape, input_rows));
}

void layer_window_result(LayerBuilder *layer, const Image *image, int64_t bytes, ShapeField held)
{
    layer_ring_result(layer, held);
    layer_scratch(layer, image->y.window.size * POINTER_BYTES + bytes);
}
