/* Whether a product is quicker on AMX's tiles than on AVX-512's vectors. */
#ifndef INGOT_TARGET_C_KERNELS_AMX_COST_H
#define INGOT_TARGET_C_KERNELS_AMX_COST_H

#include "target/c/kernels/image.h"

typedef struct {
    int64_t depth, filters;
    int64_t runs;  /* of memory, in a window */
    int64_t terms; /* of each float, or of each integer weight */
    bool are_bytes;
    double vector_share; /* of a direct product's time, which the vectors would take */
} AmxWork;

AmxWork amx_work(const Product *product, int64_t terms, bool are_bytes);
bool amx_is_quicker(AmxWork work, int64_t pixels);

#endif
