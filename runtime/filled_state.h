/* Saves and restores the filled part of a state whose sizes vary. The saved form is a signature,
 * the sizes, and then each tensor without gaps. So it does not depend on the bounds. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An int32 in the state, which is `bias` more than a size, or 0. */
typedef struct {
    size_t offset;
    int32_t most, bias;
} KeptSize;

/* The size of an axis is a number, or this for one that the state keeps. */
#define KEPT_SIZE(index) (-1 - (index))

typedef struct {
    size_t offset;
    size_t block_bytes; /* of all that follows the last axis listed */
    int has_gaps;       /* as a cache has, whose strides are those of its largest size */
    int rank;
    int32_t axes[8];
} KeptTensor;

typedef struct {
    uint32_t signature;
    int size_count, tensor_count;
    const KeptSize *sizes;
    const KeptTensor *tensors;
} StateForm;

typedef enum { FILLED_FITS, FILLED_TOO_LARGE, FILLED_INVALID } FilledFit;

/* `kept` has the value of each KeptSize. NULL gives the bound. */
static inline size_t filled_axis(const StateForm *form, const int32_t *kept, int32_t axis)
{
    if (axis >= 0)
        return (size_t)axis;
    const KeptSize *size = &form->sizes[-1 - axis];
    if (!kept)
        return (size_t)size->most;
    return kept[-1 - axis] ? (size_t)(kept[-1 - axis] - size->bias) : 0;
}

/* Of the axes from `first` on. */
static inline size_t filled_bytes(const StateForm *form, const int32_t *kept,
                                  const KeptTensor *tensor, int first)
{
    size_t bytes = tensor->block_bytes;
    for (int axis = first; axis < tensor->rank; axis++)
        bytes *= filled_axis(form, kept, tensor->axes[axis]);
    return bytes;
}

static inline size_t filled_head_bytes(const StateForm *form)
{
    return sizeof form->signature + (size_t)form->size_count * sizeof(int32_t);
}

static inline size_t filled_total(const StateForm *form, const int32_t *kept)
{
    size_t bytes = filled_head_bytes(form);
    for (int i = 0; i < form->tensor_count; i++)
        bytes += filled_bytes(form, kept, &form->tensors[i], 0);
    return bytes;
}

static inline FilledFit filled_fit(const StateForm *form, const int32_t *kept)
{
    for (int i = 0; i < form->size_count; i++)
        if (kept[i] < 0 || kept[i] - form->sizes[i].bias > form->sizes[i].most)
            return kept[i] < 0 ? FILLED_INVALID : FILLED_TOO_LARGE;
    return FILLED_FITS;
}

/* Where one of a tensor's unbroken runs starts. */
static inline size_t filled_run_start(const StateForm *form, const int32_t *kept,
                                      const KeptTensor *tensor, size_t run)
{
    size_t start = tensor->offset;
    for (int axis = tensor->rank - 2; tensor->has_gaps && axis >= 0; axis--) {
        size_t size = filled_axis(form, kept, tensor->axes[axis]);
        start += run % size * filled_bytes(form, NULL, tensor, axis + 1);
        run /= size;
    }
    return start;
}

static inline void filled_copy(const StateForm *form, const int32_t *kept, unsigned char *to,
                               const unsigned char *from, int to_state)
{
    size_t saved = filled_head_bytes(form);
    for (int i = 0; i < form->tensor_count; i++) {
        const KeptTensor *tensor = &form->tensors[i];
        size_t end = saved + filled_bytes(form, kept, tensor, 0);
        size_t bytes = filled_bytes(form, kept, tensor, tensor->has_gaps ? tensor->rank - 1 : 0);
        for (size_t run = 0; saved < end; run++, saved += bytes) {
            size_t place = filled_run_start(form, kept, tensor, run);
            memcpy(to + (to_state ? place : saved), from + (to_state ? saved : place), bytes);
        }
    }
}

/* `kept` is room for the sizes. */
static inline size_t filled_save(const StateForm *form, int32_t *kept, const unsigned char *state,
                                 unsigned char *saved)
{
    for (int i = 0; i < form->size_count; i++)
        memcpy(&kept[i], state + form->sizes[i].offset, sizeof *kept);
    if (filled_fit(form, kept) != FILLED_FITS)
        return 0;
    if (saved) {
        memcpy(saved, &form->signature, sizeof form->signature);
        memcpy(saved + sizeof form->signature, kept, (size_t)form->size_count * sizeof *kept);
        filled_copy(form, kept, saved, state, 0);
    }
    return filled_total(form, kept);
}

/* Reads the sizes into `kept`. */
static inline FilledFit filled_examine(const StateForm *form, int32_t *kept,
                                       const unsigned char *saved, size_t bytes)
{
    if (bytes < filled_head_bytes(form) ||
        memcmp(saved, &form->signature, sizeof form->signature) != 0)
        return FILLED_INVALID;
    memcpy(kept, saved + sizeof form->signature, (size_t)form->size_count * sizeof *kept);
    FilledFit fit = filled_fit(form, kept);
    return fit == FILLED_FITS && bytes != filled_total(form, kept) ? FILLED_INVALID : fit;
}

/* After filled_examine and a reset. */
static inline void filled_restore(const StateForm *form, const int32_t *kept, unsigned char *state,
                                  const unsigned char *saved)
{
    for (int i = 0; i < form->size_count; i++)
        memcpy(state + form->sizes[i].offset, &kept[i], sizeof *kept);
    filled_copy(form, kept, state, saved, 1);
}
