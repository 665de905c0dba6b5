/* Only tensors pass out of a branch, or from one trip of a loop to the next. A form tells which
 * tensors stand for a value there, and is chosen to suit all that the value can be. */
#ifndef INGOT_IMPORT_ONNX_FORM_H
#define INGOT_IMPORT_ONNX_FORM_H

#include "import/onnx/container.h"
#include "import/onnx/importer.h"

typedef struct {
    bool is_optional; /* a flag comes first */
    bool has_content; /* false for a value that is always absent */
    bool is_sequence;
    bool is_bundled;   /* the columns of one bundle; otherwise each tensor by itself */
    BundleShape shape; /* of that bundle */
    int64_t places;    /* if not 0, the bundle is padded with gaps to this many */
    LIST(Type) listed; /* of the tensors by themselves, as zeros stand for them while absent */
} Form;

/* For tensors that are used in the open scope. */
Form form_for(Graph *g, Values samples);
/* The same, but sequences whose lengths are fixed and differ get tensors of one shape. */
Form form_of_one_shape(Graph *g, Values samples);
bool form_equal(const Form *a, const Form *b);

/* The value must be one that the form was chosen for. */
Values form_take_apart(Graph *g, const Form *form, Node *value);
/* Reads as many tensors as that gives, and moves `tensors` past them. */
Node *form_put_together(Graph *g, const Form *form, Node *const **tensors);

#endif
