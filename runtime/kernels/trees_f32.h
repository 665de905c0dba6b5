/* Walks several decision trees at once, without a branch that depends on one comparison.
 *
 * A node is two words: a threshold, and a link that holds a column and the distance to its first
 * child. The second child follows that. A leaf leads to itself, so a tree may wait there. */
#pragma once

#include "shapes/trees_f32.h"
#include "simd/compiler.h"

/* Looking whether all trees have reached their leaves costs about a third of a step. */
enum { STEPS_BETWEEN_LOOKS = 2 };

INLINE void order_keys(const float *input, uint32_t *keys, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &input[i], sizeof bits);
        uint32_t size = bits & ~TREE_ZERO;
        uint32_t key = bits == size ? TREE_ZERO + size : TREE_ZERO - size;
        keys[i] = size < TREE_NAN - TREE_ZERO ? key : TREE_NAN;
    }
}

INLINE void step_trees(const TreesF32 *shape, const uint32_t *nodes, const uint32_t *keys,
                       size_t *at, int count)
{
    UNROLLED (i, count) {
        uint32_t link = nodes[2 * at[i] + 1];
        uint32_t key = keys[link & ((1U << shape->column_bits) - 1)];
        at[i] += (size_t)(link >> shape->column_bits) + (nodes[2 * at[i]] < key);
    }
}

INLINE int all_at_leaves(const uint32_t *nodes, const size_t *at, int count)
{
    uint32_t links = 0;
    UNROLLED (i, count)
        links |= nodes[2 * at[i] + 1];
    return links == 0;
}

INLINE float combined_vote(const TreesF32 *shape, float total, float vote)
{
    if (shape->combine == TREES_ADD)
        return total + vote;
    int is_better = shape->combine == TREES_MINIMUM ? vote < total : vote > total;
    return is_better || vote != vote ? vote : total;
}

/* `group` has the steps to take in any case and at most, and then a root and a first target for
 * each tree. Votes count in the order of the trees, since rounding decides ties between classes. */
INLINE void walk_group(const TreesF32 *shape, const uint32_t *group, int count,
                       const uint32_t *nodes, const float *restrict leaves, const uint32_t *keys,
                       float *restrict totals)
{
    size_t at[TREES_ABREAST];
    UNROLLED (i, count)
        at[i] = group[2 + 2 * i];
    for (uint32_t left = group[1], unseen = group[0]; left; left--) {
        step_trees(shape, nodes, keys, at, count);
        if (--unseen)
            continue;
        if (all_at_leaves(nodes, at, count))
            break;
        unseen = STEPS_BETWEEN_LOOKS;
    }
    UNROLLED (i, count) {
        const float *votes = leaves + (size_t)(nodes[2 * at[i]] - TREE_NAN) * (size_t)shape->width;
        float *own = totals + (shape->width == shape->targets ? 0 : group[3 + 2 * i]);
#pragma omp simd
        for (int k = 0; k < shape->width; k++)
            own[k] = combined_vote(shape, own[k], votes[k]);
    }
}

INLINE void trees_f32(const TreesF32 *shape, const float *input, const uint32_t *groups,
                      const uint32_t *nodes, const float *leaves, float *output, void *scratch,
                      int first, int last)
{
    size_t rows = (size_t)(last - first), columns = (size_t)shape->columns;
    size_t targets = (size_t)shape->targets;
    uint32_t *keys = scratch;
    order_keys(input + (size_t)first * columns, keys, rows * columns);
    output += (size_t)first * targets;
    for (size_t i = 0; i < rows * targets; i++)
        output[i] = shape->combine == TREES_ADD       ? 0
                    : shape->combine == TREES_MINIMUM ? __builtin_inff()
                                                      : -__builtin_inff();
    /* All rows take their turn in a group while its nodes are in cache. */
    for (int i = 0; i < shape->trees / TREES_ABREAST; i++, groups += 2 + 2 * TREES_ABREAST)
        for (size_t row = 0; row < rows; row++)
            walk_group(shape, groups, TREES_ABREAST, nodes, leaves, keys + row * columns,
                       output + row * targets);
    for (size_t row = 0; row < rows && shape->trees % TREES_ABREAST; row++)
        walk_group(shape, groups, shape->trees % TREES_ABREAST, nodes, leaves, keys + row * columns,
                   output + row * targets);
}
