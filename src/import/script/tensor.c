/* Tensors and tuples: their elements and attributes. */
#include <string.h>

#include "graph/leaf.h"
#include "import/script/translator.h"
#include "loop/index.h"

/* A constant tensor with the numbers of a list, or of lists in lists. */
static Item tensor_from_tuple(Translator *t, Item tuple);

TensorNotes *tensor_notes(const ScriptTensor *tensor)
{
    return (TensorNotes *)tensor;
}

ScriptTensor *tensor_new(Translator *t, ScriptRole role, Type type, const char *at)
{
    TensorNotes *notes = NEW(t->cx, TensorNotes);
    *notes = (TensorNotes){
        .tensor = {*buffer_new(t->cx, "tensor", type), role, .id = t->script->tensors.count},
        .at = at,
        .declared_step = t->repeat};
    list_push(t->cx, &t->script->tensors, &notes->tensor);
    return &notes->tensor;
}

Item tensor_item(ScriptTensor *tensor, const char *at)
{
    return (Item){ITEM_TENSOR, at, .tensor = tensor};
}

Item tensor_of_input(Translator *t, const char *name, const Node *node, int position)
{
    Item item = tensor_item(tensor_new(t, SCRIPT_INPUT, node->type, t->at), t->at);
    item.tensor->buffer.name = name;
    item.tensor->input = position;
    tensor_notes(item.tensor)->source = node;
    tensor_notes(item.tensor)->is_named = true;
    return node->type.rank ? item : item_as_number(t, item);
}

/* A reshape's index: the first axis takes all that is left, so that too much shows there. */
static Index flat_index(Translator *t, Type type, Item position)
{
    Context *cx = t->cx;
    Index at = {.rank = type.rank};
    Expr *flat = item_index(t, number_shared(t, position));
    for (int axis = 0; axis < type.rank; axis++) {
        Expr *stride = size_expr(cx, type_extent(cx, type, axis + 1, type.rank));
        at.at[axis] = expr_binary(cx, SCALAR_DIVIDE, flat, stride);
        if (axis)
            at.at[axis] =
                expr_binary(cx, SCALAR_REMAINDER, at.at[axis], size_expr(cx, type.dims[axis]));
    }
    return at;
}

/* `owner` with more indices. */
static Item indexed(Translator *t, Item owner, Item index, const char *at)
{
    int added = index.kind == ITEM_TUPLE ? index.count : 1;
    int most = owner.kind == ITEM_FLAT ? 1 : owner.tensor->buffer.type.rank;
    if (owner.count + added > most)
        refuse(t, at, "'%s' is %s, but is given %d indices",
               printable(t->cx, owner.tensor->buffer.name),
               type_text(t->cx, owner.tensor->buffer.type), owner.count + added);
    Item *items = NEW_ARRAY(t->cx, Item, owner.count + added);
    for (int i = 0; i < owner.count + added; i++)
        items[i] = i < owner.count            ? owner.items[i]
                   : index.kind == ITEM_TUPLE ? index.items[i - owner.count]
                                              : index;
    owner.items = items;
    owner.count += added;
    owner.at = at;
    return owner;
}

static bool is_element(Item item)
{
    return item.count == (item.kind == ITEM_FLAT ? 1 : item.tensor->buffer.type.rank);
}

static Expr *load(Translator *t, Item element)
{
    const Buffer *buffer = &element.tensor->buffer;
    Index at = {.rank = buffer->type.rank};
    if (element.kind == ITEM_FLAT)
        at = flat_index(t, buffer->type, element.items[0]);
    for (int axis = 0; element.kind == ITEM_TENSOR && axis < at.rank; axis++)
        at.at[axis] = item_index(t, element.items[axis]);
    Expr *expr = expr_load(t->cx, buffer, at);
    table_put(t->cx, &t->places, &expr, sizeof expr, (void *)element.at);
    return expr;
}

/* A constant input is a constant list, whose elements may decide what is compiled. So is one that
 * holds a shape, though they may vary. */
static Expr *folded(Translator *t, Expr *element)
{
    const Node *source = tensor_notes(script_tensor_of(element->load.buffer))->source;
    bool holds_sizes = source && sizes_of(source) && !dtype_is_float(element->dtype);
    if (!source || !(constant_of(source) || holds_sizes))
        return element;
    int64_t position = 0;
    for (int axis = 0; axis < source->type.rank; axis++) {
        const Expr *at = element->load.index->at[axis];
        if (at->kind != EXPR_LITERAL || at->range.low < 0 ||
            at->range.low >= source->type.dims[axis])
            return element;
        position = position * source->type.dims[axis] + at->range.low;
    }
    if (holds_sizes && size_varies(sizes_of(source)[position]))
        return item_cast(t, item_size(t, sizes_of(source)[position], t->at), element->dtype);
    if (holds_sizes)
        return expr_integer(t->cx, element->dtype, sizes_of(source)[position]);
    return expr_literal(t->cx, element->dtype, tensor_value(constant_of(source), position));
}

static Item tuple_subscript(Translator *t, Item tuple, Item index, const char *at)
{
    if (index.kind == ITEM_TUPLE) {
        for (int i = 0; i < index.count; i++)
            tuple = tensor_subscript(t, tuple, index.items[i], at);
        return tuple;
    }
    const Expr *position = item_index(t, index);
    if (position->kind != EXPR_LITERAL)
        return tensor_subscript(t, tensor_from_tuple(t, tuple), index, at);
    if (position->range.low < -tuple.count || position->range.low >= tuple.count)
        refuse(t, at, "index %d is out of range for a tuple of %d", (int)position->range.low,
               tuple.count);
    Item item = tuple.items[position->range.low + (position->range.low < 0 ? tuple.count : 0)];
    item.at = at;
    return item;
}

Item tensor_subscript(Translator *t, Item owner, Item index, const char *at)
{
    if (owner.kind == ITEM_TUPLE)
        return tuple_subscript(t, owner, index, at);
    if (owner.kind == ITEM_NUMBER && index.kind == ITEM_TUPLE && !index.count)
        return owner;
    if (owner.kind != ITEM_TENSOR && owner.kind != ITEM_FLAT)
        refuse(t, at, "%s has no elements", item_kind_text(owner));
    Item part = indexed(t, owner, index, at);
    return is_element(part) ? item_number(folded(t, load(t, part)), at) : part;
}

Expr *tensor_place(Translator *t, Item owner, Item index, const char *at)
{
    if (owner.kind != ITEM_TENSOR && owner.kind != ITEM_FLAT)
        refuse(t, at, "only a tensor's elements can be assigned to, and this is %s",
               item_kind_text(owner));
    TensorNotes *notes = tensor_notes(owner.tensor);
    if (notes->tensor.role == SCRIPT_CONSTANT || (notes->source && constant_of(notes->source)))
        refuse(t, at, "'%s' is a constant", printable(t->cx, notes->tensor.buffer.name));
    if (notes->source && sizes_of(notes->source))
        refuse(t, at, "'%s' holds sizes, which cannot be changed",
               printable(t->cx, notes->tensor.buffer.name));
    notes->is_written = true;
    Item element = indexed(t, owner, index, at);
    if (!is_element(element))
        item_as_number(t, element);
    return load(t, element);
}

Item tensor_attribute(Translator *t, Item owner, const Syntax *attribute)
{
    const char *name = attribute->text, *at = attribute->at;
    if (owner.kind == ITEM_TUPLE)
        owner = tensor_from_tuple(t, owner);
    if (owner.kind != ITEM_TENSOR && owner.kind != ITEM_NUMBER)
        refuse(t, at, "%s has no attributes", item_kind_text(owner));
    bool is_number = owner.kind == ITEM_NUMBER;
    Type type = is_number ? type_scalar(item_typed(t, owner)->dtype) : owner.tensor->buffer.type;
    for (int i = 0; i < owner.count; i++)
        type = type_without_axis(type, 0);
    if (strcmp(name, "dtype") == 0)
        return (Item){ITEM_TEXT, at, .text = dtype_name(type.dtype)};
    if (strcmp(name, "ndim") == 0 || strcmp(name, "size") == 0)
        return item_size(t, name[0] == 'n' ? type.rank : type_elements(t->cx, type), at);
    if (strcmp(name, "flat") == 0 && is_number)
        return (Item){ITEM_TUPLE, at, .items = duplicate(t->cx, &owner, sizeof owner), .count = 1};
    if (strcmp(name, "flat") == 0 && !owner.count)
        return (Item){ITEM_FLAT, at, .tensor = owner.tensor};
    if (strcmp(name, "shape") != 0)
        refuse(t, at,
               "there is no attribute '%s' here\n"
               "  help: a tensor has shape, dtype, ndim, size and flat",
               printable(t->cx, name));
    Item *sizes = NEW_ARRAY(t->cx, Item, type.rank);
    for (int axis = 0; axis < type.rank; axis++)
        sizes[axis] = item_size(t, type.dims[axis], at);
    return (Item){ITEM_TUPLE, at, .items = sizes, .count = type.rank};
}

typedef LIST(Item) Items;

static void gather_numbers(Translator *t, Item item, Type type, int axis, Items *numbers)
{
    count_work(t, t->at, 1);
    if (axis == type.rank && item.kind == ITEM_NUMBER && item.number->kind == EXPR_LITERAL) {
        list_push(t->cx, numbers, item);
        return;
    }
    if (axis == type.rank || item.kind != ITEM_TUPLE || item.count != type.dims[axis])
        refuse(t, t->at,
               "only a rectangular list of constants can be indexed at run time\n"
               "  help: loop over this one with const_range");
    for (int i = 0; i < item.count; i++)
        gather_numbers(t, item.items[i], type, axis + 1, numbers);
}

static Item tensor_from_tuple(Translator *t, Item tuple)
{
    const void *key[] = {tuple.items, tuple.items + tuple.count};
    ScriptTensor *tensor = table_get(&t->tables, key, sizeof key);
    if (tensor)
        return tensor_item(tensor, tuple.at);
    Type type = type_scalar(DTYPE_BOOL);
    for (Item row = tuple; row.kind == ITEM_TUPLE && type.rank < MAX_RANK;) {
        type.dims[type.rank++] = row.count;
        row = row.count ? row.items[0] : (Item){.kind = ITEM_NONE};
    }
    Items numbers = {0};
    t->at = tuple.at;
    gather_numbers(t, tuple, type, 0, &numbers);
    for (int i = 0; i < numbers.count; i++) {
        DType dtype = item_typed(t, numbers.items[i])->dtype;
        type.dtype = dtype > type.dtype ? dtype : type.dtype;
    }
    char *data = allocate(t->cx, 1, (size_t)type_bytes(type));
    for (int i = 0; i < numbers.count; i++)
        value_store(type.dtype, data + (size_t)i * dtype_size(type.dtype),
                    item_cast(t, numbers.items[i], type.dtype)->value);
    tensor = tensor_new(t, SCRIPT_CONSTANT, type, tuple.at);
    tensor->data = data;
    tensor->buffer.name = "table";
    table_put(t->cx, &t->tables, key, sizeof key, tensor);
    return tensor_item(tensor, tuple.at);
}

Block tensor_copy(Translator *t, const ScriptTensor *from, const ScriptTensor *to)
{
    Type type = from->buffer.type;
    Block copy = {0}, *body = &copy;
    Index at = {.rank = type.rank};
    for (int axis = 0; axis < type.rank; axis++) {
        Range range = {0, size_bound(type.dims[axis]) - 1};
        at.at[axis] = expr_variable(t->cx, "i", DTYPE_INT32, range);
        Stmt loop = {.kind = STMT_FOR,
                     .loop = {.counter = at.at[axis],
                              .first = index_literal(t->cx, 0),
                              .last = size_expr(t->cx, type.dims[axis])}};
        body = &block_append(t->cx, body, loop)->body;
    }
    block_append(
        t->cx, body,
        (Stmt){.kind = STMT_ASSIGN,
               .set = {expr_load(t->cx, &to->buffer, at), expr_load(t->cx, &from->buffer, at)}});
    return copy;
}
