/* A plan as Calyx hardware: each tensor's format and memory, and each layer's schedule. */
#ifndef INGOT_TARGET_CALYX_DESIGN_H
#define INGOT_TARGET_CALYX_DESIGN_H

#include "plan/plan.h"
#include "target/calyx/number.h"

/* Deals the positions along one axis of a tensor out to the banks in turn. */
typedef struct {
    int banks;
    int64_t stride, extent; /* of that axis, in elements */
} Banking;

/* One Calyx memory for each bank. */
typedef struct {
    const char **names; /* by bank */
    int banks, width;
    int64_t rows;
    bool external;
} Memory;

typedef struct {
    const Storage *storage;
    const Origin *origin; /* the tensor, for messages */
    Type type;
    Number number;
    Banking banking;
    const Memory *memory; /* NULL if the design never touches it */
} Placement;

typedef struct Control Control;

typedef struct {
    const Plan *plan;
    Number number;
    Placement *placements; /* by storage id */
    LIST(Memory *) memories;
    Control *const *controls; /* by layer */
    double most_cycles;       /* by the schedule, if every loop makes all its trips */
    int64_t cycle_limit;
} Design;

/* Neither an input, an output, a constant nor state. */
bool storage_is_intermediate(const Storage *storage);

int64_t placement_rows(const Placement *placement);
/* Where the element at a row-major position lies: among the words of all banks, or in hardware. */
int64_t placement_word(const Placement *placement, int64_t position);
void placement_locate(Context *cx, const Placement *placement, Expr *position, Expr **bank,
                      Expr **row);

/* Refuses elements, in the tensor's own type, that its format cannot hold. */
void placement_require_fit(Context *cx, const Design *design, const Placement *placement,
                           const void *elements, int64_t count);
/* The words of all its banks, end to end, from elements in the tensor's own type; NULL gives
 * zeros. Refuses a value that the format cannot hold. */
int64_t *placement_encode(Context *cx, const Design *design, const Placement *placement,
                          const void *elements);

#endif
