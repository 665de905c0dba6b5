#include "plan/planner.h"

#include "base/integer.h"
#include "graph/replaceable.h"
#include "op/append.h"
#include "op/join.h"

Storage *planner_storage(Planner *planner, Space space, DType dtype, int64_t bytes)
{
    Storage *storage = NEW(planner->cx, Storage);
    *storage = (Storage){space, dtype, bytes, .input = -1, .output = -1};
    storage->id = planner->plan->storages.count;
    list_push(planner->cx, &planner->plan->storages, storage);
    return storage;
}

Location planner_allocate(Planner *planner, Type type)
{
    Storage *storage = planner_storage(planner, SPACE_ARENA, type.dtype, type_bytes(type));
    storage->elements = type_varies(type) ? type_elements(planner->cx, type) : 0;
    return (Location){storage, layout_dense(planner->cx, type)};
}

Location planner_constant(Planner *planner, const char *role, Type type)
{
    Storage *storage = planner_storage(planner, SPACE_CONSTANT, type.dtype, type_bytes(type));
    storage->role = role;
    return (Location){storage, layout_dense(planner->cx, type)};
}

Location planner_locate_packed(Planner *planner, Packing *packing)
{
    if (!packing->storage) {
        packing->storage = planner_constant(planner, "weights", packing->type).storage;
        packing->storage->data = packing->data;
    }
    return (Location){packing->storage, layout_dense(planner->cx, packing->type)};
}

/* A broadcast constant is stored once, and read with a stride of 0. */
static Location locate_constant(Planner *planner, const Node *node, Tensor whole, bool row_major)
{
    Tensor value = row_major ? whole : tensor_distinct(&whole);
    Location location = planner_constant(planner, "constant", value.type);
    location.storage->data = tensor_bytes(planner->cx, &value);
    location.storage->origin = node->origin;
    /* Those that are merged by their values in the graph may be so here, and share one source. */
    location.storage->source =
        constant_is_replaceable(planner->cx, node) ? whole.data : (const void *)&op_constant;
    location.storage->type = value.type;
    for (int axis = 0; axis < value.type.rank; axis++)
        if (value.type.dims[axis] != whole.type.dims[axis])
            location.layout.strides[axis] = 0;
    return location;
}

static void swap_axes(int64_t *values, int first, int second)
{
    int64_t value = values[first];
    values[first] = values[second];
    values[second] = value;
}

/* Stored column by column, which gives it the bytes of its transpose. */
static Location locate_transposed(Planner *planner, const Node *matrix)
{
    int rows = next_long_axis(matrix->type, 0), columns = next_long_axis(matrix->type, rows + 1);
    Tensor turned = *constant_of(matrix);
    swap_axes(turned.type.dims, rows, columns);
    swap_axes(turned.layout.strides, rows, columns);
    Location location = locate_constant(planner, matrix, turned, true);
    swap_axes(location.layout.strides, rows, columns);
    return location;
}

static void locate_parts(Planner *planner, const Node *concat)
{
    Location location = planner_locate(planner, concat);
    int axis = concat_axis(concat);
    for (int i = 0; i < concat->input_count; i++) {
        planner->locations[concat->in[i]->id] = location;
        location.layout.offset = size_affine(planner->cx, concat->in[i]->type.dims[axis],
                                             location.layout.strides[axis], location.layout.offset);
    }
}

/* The last trip may write past the carried value's bound, before its check fails the run. */
static Location locate_growth(Planner *planner, const Node *concat, const Node *carried)
{
    Storage *storage = planner_locate(planner, carried).storage;
    storage->bytes = larger(storage->bytes, type_bytes(concat->type));
    return (Location){storage, layout_dense(planner->cx, concat->type)};
}

static Location locate_anew(Planner *planner, const Node *node)
{
    const Fused *fused = &planner->fused[node->id];
    if (fused->is_transposed)
        return locate_transposed(planner, node);
    if (constant_of(node))
        return locate_constant(planner, node, *constant_of(node), fused->row_major);
    if (fused->role == ROLE_STAGED)
        return planner_locate(planner, fused->root);
    if (fused->root) {
        locate_parts(planner, fused->root);
        return planner->locations[node->id];
    }
    if (fused->grown)
        return locate_growth(planner, node, fused->grown);
    if (appends_in_place(node))
        return planner_locate(planner, node->in[0]);
    if (fused->role != ROLE_ALIAS)
        return planner_allocate(planner, node->type);
    Location location = planner_locate(planner, node->in[0]);
    node->op->view(planner->cx, node, &location.layout);
    return location;
}

Location planner_locate(Planner *planner, const Node *node)
{
    if (!planner->locations[node->id].storage)
        planner->locations[node->id] = locate_anew(planner, node);
    return planner->locations[node->id];
}

bool planner_is_stored(const Planner *planner, const Node *node)
{
    Role role = planner->fused[node->id].role;
    return constant_of(node) || (role != ROLE_DEAD && role != ROLE_INLINE);
}
