#include "import/relay/operators/image.h"

#include <string.h>

AxisOrder relay_layout_order(const RelayCall *call, const char *name, const char *otherwise,
                             const char *wanted)
{
    const char *layout = attr_text(call, name, otherwise);
    AxisOrder order = {0};
    for (int axis = 0; wanted[axis]; axis++) {
        const char *letter = strchr(layout, wanted[axis]);
        if (!letter || strlen(layout) != strlen(wanted))
            attr_refuse(call, name,
                        format(call->cx,
                               "%s in some order\n  help: blocked layouts are not supported; "
                               "print the module before AlterOpLayout",
                               printable(call->cx, otherwise)));
        order.from[axis] = (int)(letter - layout);
    }
    return order;
}

const char *relay_layout(const RelayCall *call, const char *pattern, int spatial_rank)
{
    char *layout = allocate(call->cx, MAX_RANK, 1), *end = layout;
    for (; *pattern; pattern++)
        if (*pattern == '*')
            end = (char *)memcpy(end, &"DHW"[3 - spatial_rank], spatial_rank) + spatial_rank;
        else
            *end++ = *pattern;
    return layout;
}

static AxisOrder image_order(const RelayCall *call, const char *name, int spatial_rank)
{
    return relay_layout_order(call, name, relay_layout(call, "NC*", spatial_rank),
                              relay_layout(call, "N*C", spatial_rank));
}

static const char *input_layout_name(const RelayCall *call)
{
    return attr_find(call, "data_layout") ? "data_layout" : "layout";
}

Node *relay_image(const RelayCall *call, int spatial_rank)
{
    AxisOrder order = image_order(call, input_layout_name(call), spatial_rank);
    return build_transpose(call->g, operand_ranked(call, 0, spatial_rank + 2, spatial_rank + 2),
                           order);
}

Node *relay_image_result(const RelayCall *call, Node *image)
{
    const char *name = attr_text(call, "out_layout", NULL) ? "out_layout" : input_layout_name(call);
    int rank = image->type.rank;
    return build_transpose(call->g, image, order_inverse(image_order(call, name, rank - 2), rank));
}

int64_t relay_spatial_value(const RelayCall *call, const char *name, int spatial_rank, int axis,
                            int64_t otherwise)
{
    RelayIntegers values = attr_integers(call, name);
    if (values.count > 1 && values.count != spatial_rank)
        attr_refuse(call, name, format(call->cx, "a list of %d", spatial_rank));
    return values.count ? values.items[axis % values.count] : otherwise;
}

Window relay_window(const RelayCall *call, Type image)
{
    Window window = window_for(call->g, image);
    int rank = (int)window.rank;
    RelayIntegers padding = attr_integers(call, "padding");
    if (padding.count > 1 && padding.count != rank && padding.count != 2 * rank)
        attr_refuse(call, "padding", format(call->cx, "a list of 1, %d or %d", rank, 2 * rank));
    for (int i = 0; i < rank; i++) {
        WindowAxis *axis = &window.axes[i];
        axis->size = relay_spatial_value(call, "pool_size", rank, i, 1);
        axis->stride = relay_spatial_value(call, "strides", rank, i, 1);
        axis->dilation = relay_spatial_value(call, "dilation", rank, i, 1);
        axis->before = padding.count ? padding.items[i % padding.count] : 0;
        axis->after = padding.count ? padding.items[(rank + i) % padding.count] : 0;
        window_axis_check(call->cx, call->g->origin, *axis);
    }
    return window;
}
