/* For products that copy each pixel's window into a row of scratch, and multiply words of four
 * bytes: a float, two bfloat16 values or four int8 ones. */
#ifndef INGOT_TARGET_C_KERNELS_WINDOWS_H
#define INGOT_TARGET_C_KERNELS_WINDOWS_H

#include "shapes/windows.h"
#include "target/c/kernels/tiling.h"

/* The inputs of a window. */
int64_t window_depth(const Product *product);
/* Of one image. */
int64_t product_pixels(const Product *product);
/* As product_of, for a product of one group whose rows are not too long, with `terms` terms. */
bool windows_product_of(const Node *node, int64_t terms, Product *product);

/* As match_columns. Each part copies every window, and so is wider than usual. */
void match_window_columns(Match *match, size_t weight_size);

typedef struct {
    DType input;          /* as it is staged: float32, which becomes bfloat16, or uint8 */
    int64_t terms, words; /* as in WindowsShape */
    int64_t room;         /* the bytes that the rows should keep within */
    int64_t unit;         /* of pixels */
    int64_t extra;        /* bytes of scratch that the kernel has after the rows */
} Windows;

/* The room that a kernel would like, or less under a budget. */
int64_t windows_room(const Match *match, int64_t bytes);
/* Lengthens the band until its windows fill their room. */
void windows_lengthen(Band *band, const Product *product, const Windows *windows);
/* Sets the shape and the layer's rows, and returns the bytes of scratch. */
int64_t layer_windows(LayerBuilder *layer, const WindowsShape *shape, const Product *product,
                      const Windows *windows, Band band);

/* Passes the weights as [panel][term][word][lane], in `dtype`. Floats take their filter's scale. */
void layer_words(LayerBuilder *layer, const Match *match, const Product *product,
                 const Tiling *tiling, DType dtype, int64_t terms, int64_t words);

#endif
