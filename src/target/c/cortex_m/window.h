/* The parameters and arguments that runtime/portable/window.h describes. */
#ifndef INGOT_TARGET_C_CORTEX_M_WINDOW_H
#define INGOT_TARGET_C_CORTEX_M_WINDOW_H

#include "shapes/cortex_m/window.h"
#include "target/c/kernels/image.h"

/* Scratch leaves this much for a pointer, since the portable kernels run on 64 bits too. */
enum { POINTER_BYTES = 8 };

/* The target `c` names no core, and gets the portable kernels. */
Core core_for(const PlanOptions *options);
Core core_of(const Match *match);

/* As product_of, but the rows of a 1x1 convolution stay image rows. */
bool spread_product_of(const Node *node, Product *product);
bool image_is_spread(const Image *image);
/* The same, but a spread is refused. */
bool window_product_of(const Node *node, Product *product);
/* With its sizes as they are in each run. The kernels are chosen for the bounds, and suit any less.
 */
Image window_actual_image(Context *cx, const Node *node);
int64_t image_taps(const Image *image);
int64_t image_rows(const Image *image);
/* Each window is one pixel, in its own place. */
bool image_is_pointwise(const Image *image);

/* The kernel FAMILY_CORE, and the file of that name. */
const char *core_function(Context *cx, const char *family, Core core);
const char *core_file(Context *cx, const char *family, Core core);
/* Names that kernel. */
const WindowShape *layer_core_call(LayerBuilder *layer, const char *family, Core core);
/* Passes the rows and the input, of an actual image. `held` is as for layer_ring_operand. */
void layer_window_input(LayerBuilder *layer, const Image *image, const Node *input,
                        ShapeField held);
/* The same, and sets what `shape` says of an 8-bit input. */
void layer_window(LayerBuilder *layer, const WindowShape *shape, const Image *image,
                  const Node *input);
/* Passes the result, and scratch for the window's lines and `bytes` more. */
void layer_window_result(LayerBuilder *layer, const Image *image, int64_t bytes, ShapeField held);

#endif
