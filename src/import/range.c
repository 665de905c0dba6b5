#include "import/range.h"

#include <math.h>

#include "op/checked.h"
#include "op/map.h"

Size import_range_length(Import *import, Node *start, Node *limit, Node *step)
{
    Graph *g = import_graph(import);
    bool from_zero = constant_equals(start, 0) && start->type.dtype == limit->type.dtype;
    Node *distance = from_zero ? limit : build_subtract(g, limit, start);
    const Tensor *known = import_known_value(import, distance),
                 *by = import_known_value(import, step);
    if (known && by) {
        double count = ceil(tensor_real(known, 0) / tensor_real(by, 0));
        if (!(count <= MAX_ELEMENTS) || isinf(count))
            graph_fail(g, "the range is endless or too long; the limit is %d elements",
                       MAX_ELEMENTS);
        return (Size)fmax(count, 0);
    }
    Node *count;
    if (dtype_is_float(step->type.dtype)) {
        count = constant_equals(step, 1) ? distance : build_divide(g, distance, step);
        count = build_unary(g, SCALAR_CEIL, count);
    } else if (by && tensor_integer(by, 0) > 0) {
        Node *rounded_up = build_add(g, distance, build_with(g, SCALAR_SUBTRACT, step, 1));
        count = constant_equals(step, 1)
                    ? distance
                    : build_divide(g, build_with(g, SCALAR_MAXIMUM, rounded_up, 0), step);
    } else {
        Node *backward = build_unary(g, SCALAR_NEGATE, distance);
        count = build_unary(g, SCALAR_NEGATE,
                            build_floor_divide(g, backward, build_checked_divisor(g, step)));
    }
    count = build_with(g, SCALAR_MAXIMUM, build_cast(g, count, DTYPE_INT64), 0);
    return import_size(import, count, 0, "the range's length");
}
