/* --offload: which nodes a device in a shared library takes, and as what calls.
 * runtime/offload/ingot_device.h describes such a device. */
#ifndef INGOT_TARGET_C_OFFLOAD_H
#define INGOT_TARGET_C_OFFLOAD_H

#include "plan/device/partition.h"

typedef enum { OFFLOAD_ADD, OFFLOAD_BIAS_ADD, OFFLOAD_MATMUL, OFFLOAD_CONVOLUTION } OffloadKernel;

enum { OFFLOAD_KERNEL_COUNT = OFFLOAD_CONVOLUTION + 1 };

/* As in IngotConvolution, the largest shape. */
enum {
    OFFLOAD_FIRST_AXIS_SIZE = 4,
    OFFLOAD_AXIS_SIZES = 6,
    OFFLOAD_MAX_SIZES = OFFLOAD_FIRST_AXIS_SIZE + 2 * OFFLOAD_AXIS_SIZES + 1,
};

/* The details of an offloaded layer. Sizes are in the order of the kernel's parameters or shape. */
typedef struct {
    OffloadKernel kernel;
    const Node *operands[2];
    int32_t sizes[OFFLOAD_MAX_SIZES];
    int size_count;
} OffloadCall;

typedef int OffloadQuestion(const void *shape);

typedef struct {
    const char *library; /* an absolute path */
    Bytes shipped;       /* its contents, if they go beside the generated code */
    bool exports[OFFLOAD_KERNEL_COUNT];
    OffloadQuestion *accepts[OFFLOAD_KERNEL_COUNT]; /* NULL accepts every shape */
    int reset_cycles;
    int cycle_counter; /* its id, or -1 */
} Offload;

const char *offload_symbol(OffloadKernel kernel);
/* The kernel that would compute this node, if the library lacks it; otherwise NULL. */
const char *offload_lacking_symbol(const Offload *offload, const Node *node);

const Device *offload_device(Context *cx, const Offload *offload);

#endif
