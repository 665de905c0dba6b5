/* The types that parameters state. */
#include <string.h>

#include "import/script/translator.h"
#include "loop/range.h"

static void read_shape(Translator *t, Item shape, DeclaredInput *input)
{
    if (shape.kind != ITEM_TUPLE || shape.count > MAX_RANK)
        known_type(t, shape, input->dtype);
    input->rank = shape.count;
    for (int axis = 0; axis < shape.count; axis++) {
        Item size = shape.items[axis];
        bool is_open = size.kind == ITEM_TEXT || size.kind == ITEM_NONE || size.kind == ITEM_AXIS;
        if (size.kind == ITEM_AXIS)
            list_push(t->cx, &t->bounds, (GivenDimension){size.text, size.range});
        input->symbols[axis] = size.text;
        input->dims[axis] = is_open ? -1 : known_integer(t, size, "a size");
        if (!is_open && input->dims[axis] < 0)
            refuse(t, size.at, "a size cannot be negative\n  help: name an open one: \"batch\"");
    }
}

bool signature_read(Translator *t, const Syntax *annotation, DeclaredInput *input)
{
    if (annotation && annotation->kind == SYNTAX_NAME) {
        const char *name = annotation->text;
        name = strcmp(name, "int") == 0 ? "int32" : strcmp(name, "float") == 0 ? "float32" : name;
        return dtype_from_name(name, &input->dtype);
    }
    if (!annotation || strcmp(called_name(annotation), "Tensor") != 0)
        return false;
    Frame *caller = frame_enter_global(t, annotation->at);
    Arguments given = call_arguments(t, annotation);
    frame_leave_global(t, caller, annotation->at);
    const Item *items = arguments_match(t, &given, "shape dtype name alias scale zero_point ", 1);
    Port port = builtin_port(t, items + 2);
    input->dtype = known_dtype(t, items[1]);
    read_shape(t, items[0], input);
    input->name = port.name ? port.name : input->name;
    input->alias = port.alias;
    input->quantization = port.quantization;
    return true;
}

/* `first` is where the annotation's own bounds start in t->bounds. */
static bool is_within_bounds(const Translator *t, int first, const char *name, Size size)
{
    for (int i = first; name && i < t->bounds.count; i++)
        if (strcmp(t->bounds.items[i].symbol, name) == 0 &&
            !range_within(size_range(t->cx, size), t->bounds.items[i].range))
            return false;
    return true;
}

void signature_require(Translator *t, const Formal *formal, Type type)
{
    DeclaredInput stated = {0};
    int first = t->bounds.count;
    if (!signature_read(t, formal->annotation, &stated))
        return;
    bool fits = stated.dtype == type.dtype && stated.rank == type.rank;
    for (int axis = 0; fits && axis < type.rank; axis++)
        fits = stated.dims[axis] < 0
                   ? is_within_bounds(t, first, stated.symbols[axis], type.dims[axis])
                   : stated.dims[axis] == type.dims[axis];
    if (!fits)
        refuse(t, formal->annotation->at, "'%s' is given %s, which is not this type%s",
               printable(t->cx, formal->name), type_text(t->cx, type),
               type_varies(type) ? "\n  help: a size that varies needs a name, as in (\"length\", "
                                   "8), and bounds that hold it"
                                 : "");
}
