/* The stored elements are the leaves of a tree, in order. The tree has a level for each axis, and
 * then one for each axis of a block. A dense level gives every parent all positions along its axis.
 * A compressed one lists some: those of parent i are indices[segments[i] : segments[i + 1]]. */
#include "import/tflite/sparse.h"

#include <string.h>

/* Fields and enumerations, numbered as in schema.fbs. */
enum { TRAVERSAL_ORDER, BLOCK_MAP, LEVELS };
enum { LEVEL_FORMAT, LEVEL_DENSE_SIZE, LEVEL_SEGMENTS, LEVEL_INDICES = 4 };
enum { FORMAT_DENSE, FORMAT_COMPRESSED };

typedef struct {
    bool is_compressed;
    int64_t size, stride; /* the stride is in the expanded tensor */
    FlatVector segments, indices;
} Level;

typedef struct {
    Context *cx;
    const ModelTensor *tensor;
    Level levels[2 * MAX_RANK];
    int depth;
    size_t element_bytes;
    uint8_t *expanded;
} Tree;

static void require(const Tree *tree, bool holds, const char *part)
{
    if (!holds)
        fail_at(tree->cx, model_tensor_origin(tree->cx, tree->tensor),
                "it is sparse, and its %s do not fit\n  help: copy or convert the model again",
                part);
}

static int64_t item(FlatVector list, int64_t position)
{
    return flat_item(list, (int)position).integer;
}

/* A union of three widths, whose tag is in `field`. */
static FlatVector read_positions(const Tree *tree, FlatTable level, int field)
{
    static const DType widths[] = {DTYPE_INT32, DTYPE_UINT16, DTYPE_UINT8};
    int64_t tag = flat_integer(level, field, DTYPE_UINT8, 0);
    require(tree, tag >= 1 && tag <= COUNT(widths), "lists of positions");
    return flat_vector(flat_table(level, field + 1), 0, widths[tag - 1]);
}

static Level read_level(const Tree *tree, int depth)
{
    FlatTable table = flat_table_at(tree->tensor->sparsity, LEVELS, depth);
    int64_t kind = flat_integer(table, LEVEL_FORMAT, DTYPE_UINT8, 0);
    require(tree, kind <= FORMAT_COMPRESSED, "formats");
    if (kind == FORMAT_DENSE)
        return (Level){.size = flat_integer(table, LEVEL_DENSE_SIZE, DTYPE_INT32, 0)};
    return (Level){.is_compressed = true,
                   .segments = read_positions(tree, table, LEVEL_SEGMENTS),
                   .indices = read_positions(tree, table, LEVEL_INDICES)};
}

/* The axis of the tensor that a level goes along. A block's axes are numbered after those. */
static int axis_of_level(const Tree *tree, int rank, int depth, AxisSet *seen)
{
    FlatVector order = flat_vector(tree->tensor->sparsity, TRAVERSAL_ORDER, DTYPE_INT32);
    FlatVector blocked = flat_vector(tree->tensor->sparsity, BLOCK_MAP, DTYPE_INT32);
    require(tree, order.count == tree->depth && rank + blocked.count == tree->depth, "axes");
    int64_t axis = item(order, depth);
    if (depth >= rank) {
        require(tree, axis >= rank && axis < tree->depth, "axes");
        axis = item(blocked, axis - rank);
    }
    require(tree, axis >= 0 && axis < rank && !(*seen >> axis & 1), "axes");
    *seen |= 1U << axis;
    return (int)axis;
}

/* From the leaves up, since a block's sizes divide those of the levels above it. */
static void read_levels(Tree *tree, Type type)
{
    tree->depth = flat_table_count(tree->tensor->sparsity, LEVELS);
    require(tree, tree->depth >= type.rank && tree->depth <= 2 * type.rank, "axes");
    Layout layout = layout_dense(NULL, type);
    AxisSet seen[2] = {0};
    for (int depth = tree->depth - 1; depth >= 0; depth--) {
        bool in_block = depth >= type.rank;
        int axis = axis_of_level(tree, type.rank, depth, &seen[in_block]);
        Level level = read_level(tree, depth);
        level.stride = layout.strides[axis];
        if (in_block) {
            require(tree, level.size > 0 && type.dims[axis] % level.size == 0, "blocks");
            type.dims[axis] /= level.size;
            layout.strides[axis] *= level.size;
        } else {
            require(tree, level.is_compressed || level.size == type.dims[axis], "sizes");
            level.size = type.dims[axis];
        }
        tree->levels[depth] = level;
    }
}

static void check_compressed(const Tree *tree, const Level *level, int64_t parents)
{
    FlatVector segments = level->segments;
    require(tree,
            segments.count == parents + 1 && item(segments, 0) == 0 &&
                item(segments, parents) == level->indices.count,
            "segments");
    for (int parent = 0; parent < parents; parent++)
        require(tree, item(segments, parent) <= item(segments, parent + 1), "segments");
    /* Kernels disagree on what a position means that is listed twice. */
    int *last_listed_by = NEW_ARRAY(tree->cx, int, level->size);
    for (int parent = 1; parent <= parents; parent++)
        for (int64_t i = item(segments, parent - 1); i < item(segments, parent); i++) {
            int64_t position = item(level->indices, i);
            require(tree,
                    position >= 0 && position < level->size && last_listed_by[position] != parent,
                    "indices");
            last_listed_by[position] = parent;
        }
}

static void check_counts(const Tree *tree)
{
    int64_t count = 1;
    for (const Level *level = tree->levels; level < tree->levels + tree->depth; level++) {
        if (level->is_compressed)
            check_compressed(tree, level, count);
        count = level->is_compressed ? level->indices.count : count * level->size;
    }
    require(tree, tree->tensor->data.size == (size_t)count * tree->element_bytes, "stored values");
}

/* `parent` counts within the level above, and `offset` is where it starts when expanded. */
static void expand(const Tree *tree, int depth, int64_t parent, int64_t offset)
{
    size_t bytes = tree->element_bytes;
    if (depth == tree->depth) {
        memcpy(tree->expanded + (size_t)offset * bytes,
               tree->tensor->data.data + (size_t)parent * bytes, bytes);
        return;
    }
    const Level *level = &tree->levels[depth];
    int64_t first = level->is_compressed ? item(level->segments, parent) : parent * level->size;
    int64_t end = level->is_compressed ? item(level->segments, parent + 1) : first + level->size;
    for (int64_t child = first; child < end; child++) {
        int64_t position = level->is_compressed ? item(level->indices, child) : child - first;
        expand(tree, depth + 1, child, offset + position * level->stride);
    }
}

Tensor sparse_expanded(Context *cx, const ModelTensor *tensor)
{
    Type type = model_tensor_type(cx, tensor);
    Tree tree = {cx, tensor, .element_bytes = dtype_size(type.dtype)};
    require(&tree, type_count(type) > 0, "sizes");
    read_levels(&tree, type);
    check_counts(&tree);
    tree.expanded = allocate(cx, (size_t)type_count(type), tree.element_bytes);
    expand(&tree, 0, 0, 0);
    return tensor_view(type, tree.expanded);
}
