/* The functions that every script has. runtime/script/ingot_script.py defines them for Python. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "import/script/translator.h"
#include "import/state.h"

/* What TVM answers for CUDA. */
enum { GPU_THREADS = 1024 };

typedef struct {
    Translator *t;
    const Arguments *given;
    const Item *items;
    const char *at;
} Call;

Port builtin_port(Translator *t, const Item *items)
{
    Port port = {0};
    if (items[0].kind != ITEM_NONE)
        port.name = known_text(t, items[0], "a name");
    if (items[1].kind != ITEM_NONE)
        port.alias = known_text(t, items[1], "an alias");
    if (items[2].kind != ITEM_NONE)
        port.quantization.scale = known_real(t, items[2], "a scale");
    if (!isfinite(port.quantization.scale))
        refuse(t, items[2].at, "a scale must be finite");
    if (items[3].kind != ITEM_NONE)
        port.quantization.zero_point = known_integer(t, items[3], "a zero point");
    return port;
}

static ScriptTensor *new_tensor(const Call *call, ScriptRole role)
{
    Translator *t = call->t;
    Type type = known_type(t, call->items[0], known_dtype(t, call->items[1]));
    if (role != SCRIPT_WORKING && type_varies(type))
        refuse(t, call->items[0].at, "the shape of a stored tensor cannot vary");
    ScriptTensor *tensor = tensor_new(t, role, type, call->at);
    if (role == SCRIPT_WORKING && (t->layer || t->level->depth)) {
        emit_statement(t, (Stmt){.kind = STMT_ALLOCATE, .buffer = &tensor->buffer});
        tensor_notes(tensor)->is_local = true;
    }
    return tensor;
}

static Item output_tensor(const Call *call)
{
    ScriptTensor *tensor = new_tensor(call, SCRIPT_WORKING);
    tensor_notes(tensor)->port = builtin_port(call->t, call->items + 2);
    return tensor_item(tensor, call->at);
}

static Item allocate_tensor(const Call *call)
{
    ScriptTensor *tensor = new_tensor(call, SCRIPT_WORKING);
    Item scope = call->items[2];
    if (scope.kind != ITEM_NONE && known_text(call->t, scope, "a scope")[0])
        tensor->scope = scope.text;
    return tensor_item(tensor, call->at);
}

static const void *stored_elements(const Call *call, Type type)
{
    Translator *t = call->t;
    const ImportRequest *request = t->import->request;
    const char *path = known_text(t, call->items[2], "a file's name");
    int64_t offset =
        call->items[3].kind == ITEM_NONE ? 0 : known_integer(t, call->items[3], "an offset");
    t->at = call->items[2].at;
    if (!request->read_beside || t->operator_name)
        refuse(t, t->at, "%s cannot read other files\n  help: write the numbers as a list",
               t->operator_name ? "an operator's script" : "a script that is not itself a file");
    Bytes file = request->read_beside(t->cx, request->owner, NULL, path);
    if (offset < 0 || (uint64_t)offset > file.size ||
        (uint64_t)type_bytes(type) > file.size - (size_t)offset)
        refuse(t, t->at,
               "'%s' has %zu bytes, which do not hold %s at offset %" PRId64
               "\n  help: use the file that was written with this script",
               printable(t->cx, path), file.size, type_text(t->cx, type), offset);
    const uint8_t *elements = duplicate(t->cx, file.data + offset, (size_t)type_bytes(type));
    for (int64_t i = 0; type.dtype == DTYPE_BOOL && i < type_count(type); i++)
        if (elements[i] > 1)
            refuse(t, t->at, "the bytes there are not all 0 or 1, as a bool's are");
    return elements;
}

static Item constant(const Call *call)
{
    ScriptTensor *tensor = new_tensor(call, SCRIPT_CONSTANT);
    tensor->data = stored_elements(call, tensor->buffer.type);
    return tensor_item(tensor, call->at);
}

static Item state(const Call *call)
{
    if (call->t->operator_name)
        refuse(call->t, call->at, "an operator's script cannot keep state");
    if (call->t->frame->base_depth >= 0)
        refuse(call->t, call->at, "state() belongs at the top level of the file");
    ScriptTensor *tensor = new_tensor(call, SCRIPT_STATE);
    Type type = tensor->buffer.type;
    tensor->data = call->items[2].kind == ITEM_NONE
                       ? allocate(call->t->cx, 1, (size_t)type_bytes(type))
                       : stored_elements(call, type);
    return tensor_item(tensor, call->at);
}

static Item length(const Call *call)
{
    Item owner = call->items[0];
    if (owner.kind == ITEM_TUPLE)
        return item_integer(call->t->cx, owner.count, call->at);
    if (owner.kind != ITEM_TENSOR || owner.count == owner.tensor->buffer.type.rank)
        refuse(call->t, owner.at, "this has no length");
    return item_size(call->t, owner.tensor->buffer.type.dims[owner.count], call->at);
}

static Item bounded_axis(const Call *call)
{
    Translator *t = call->t;
    Range range = {known_integer(t, call->items[1], "a bound"),
                   known_integer(t, call->items[2], "a bound")};
    if (range.low < 0 || range.low > range.high || range.high > MAX_ELEMENTS)
        refuse(t, call->at, "the bounds of a size go from low to high, within 0 to %d",
               MAX_ELEMENTS);
    return (Item){ITEM_AXIS, call->at, .text = known_text(t, call->items[0], "a size's name"),
                  .range = range};
}

static Item learn_size(const Call *call)
{
    return size_learn_call(call->t, call->items, call->at);
}

static Item require(const Call *call)
{
    return size_require_call(call->t, call->items, call->at);
}

static Item cast(const Call *call)
{
    return item_number(item_cast(call->t, call->items[0], known_dtype(call->t, call->items[1])),
                       call->at);
}

static Item bit_cast(const Call *call)
{
    Translator *t = call->t;
    DType from = known_dtype(t, call->items[1]), to = known_dtype(t, call->items[2]);
    if (dtype_bits(from) != dtype_bits(to) || from == DTYPE_BOOL || to == DTYPE_BOOL)
        refuse(t, call->at,
               "bit_cast() needs two types of numbers with as many bits, not %s and %s",
               dtype_name(from), dtype_name(to));
    return item_number(expr_bit_cast(t->cx, item_cast(t, call->items[0], from), to), call->at);
}

/* int() and float(), as Python has them for its own numbers. */
static Item python_cast(const Call *call)
{
    Item x = item_as_number(call->t, call->items[0]);
    bool real = call->given->function[0] == 'f';
    DType wide = real ? DTYPE_FLOAT64 : DTYPE_INT64, narrow = real ? DTYPE_FLOAT32 : DTYPE_INT32;
    if (x.number->dtype != wide)
        x.number = item_cast(call->t, x, x.weak ? wide : narrow);
    return x;
}

/* For an integer type, the infinities are its extremes. */
static Item special_value(const Call *call)
{
    const char *name = call->given->function;
    double real = strcmp(name, "nan") == 0 ? NAN : name[0] == 'i' ? INFINITY : -INFINITY;
    DType dtype = known_dtype(call->t, call->items[0]);
    return item_number(expr_literal(call->t->cx, dtype, value_of_real(dtype, real)), call->at);
}

static Item likely(const Call *call)
{
    return call->items[0];
}

static Item max_num_threads(const Call *call)
{
    return item_integer(call->t->cx, GPU_THREADS, call->at);
}

static Item select_either(const Call *call)
{
    Translator *t = call->t;
    Item a = call->items[1], b = call->items[2];
    if (a.weak && b.weak)
        a = item_number(item_typed(t, a), a.at);
    DType dtype = item_common_type(t, a, b);
    Expr *condition = item_condition(t, call->items[0]), *if_true = item_cast(t, a, dtype);
    return item_number(expr_select(t->cx, condition, if_true, item_cast(t, b, dtype)), call->at);
}

static Item unary(const Call *call, ScalarOp op, Item x)
{
    return number_apply(call->t, op, x, x, call->at);
}

/* `x symbol integer`, in x's own type. */
static Item with(const Call *call, Item x, const char *symbol, uint64_t integer)
{
    x = item_as_number(call->t, x);
    Item operand = x;
    operand.number = expr_integer(call->t->cx, x.number->dtype, (int64_t)integer);
    return number_binary(call->t, symbol, x, operand, call->at);
}

static Item reciprocal(const Call *call, Item x)
{
    return number_binary(call->t, "/", item_integer(call->t->cx, 1, call->at), x, call->at);
}

static Item rsqrt(const Call *call)
{
    return reciprocal(call, unary(call, SCALAR_SQRT, call->items[0]));
}

static Item sigmoid(const Call *call)
{
    Item power = unary(call, SCALAR_EXP, unary(call, SCALAR_NEGATE, call->items[0]));
    return reciprocal(call, with(call, power, "+", 1));
}

static Item ceil_div(const Call *call)
{
    Item divisor = number_shared(call->t, call->items[1]);
    Item sum = number_binary(call->t, "+", call->items[0], divisor, call->at);
    return number_binary(call->t, "//", with(call, sum, "-", 1), divisor, call->at);
}

/* Adds neighbouring fields of 1, 2, 4, ... bits. */
static Item popcount(const Call *call)
{
    Translator *t = call->t;
    Expr *x = item_typed(t, call->items[0]);
    if (dtype_is_float(x->dtype) || x->dtype == DTYPE_BOOL)
        refuse(t, call->at, "this works on integers, not on %s", dtype_name(x->dtype));
    DType dtype = dtype_widened(x->dtype);
    x = expr_cast(t->cx, x, dtype);
    for (unsigned width = 1; width < 8 * dtype_size(dtype); width *= 2) {
        Item bits =
            item_number(x->kind == EXPR_LITERAL ? x : emit_variable(t, "bits", x), call->at);
        uint64_t mask = UINT64_MAX / ((UINT64_C(1) << width) + 1);
        Item high = with(call, with(call, bits, ">>", width), "&", mask);
        x = number_binary(t, "+", with(call, bits, "&", mask), high, call->at).number;
    }
    return item_number(x, call->at);
}

static const struct {
    const char *name, *parameters;
    int required;
    Item (*evaluate)(const Call *call);
} builtins[] = {
    {"output_tensor", "shape dtype name alias scale zero_point ", 1, output_tensor},
    {"allocate", "shape dtype scope ", 1, allocate_tensor},
    {"constant", "shape dtype file offset ", 3, constant},
    {"state", "shape dtype file offset ", 1, state},
    {"len", "x ", 1, length},
    {"Size", "name low high ", 3, bounded_axis},
    {"learn_size", "value low high message ", 3, learn_size},
    {"require", "condition message full ", 1, require},
    {"cast", "x dtype ", 2, cast},
    {"bit_cast", "x source dtype ", 3, bit_cast},
    {"int", "x ", 1, python_cast},
    {"float", "x ", 1, python_cast},
    {"inf", "dtype ", 1, special_value},
    {"ninf", "dtype ", 1, special_value},
    {"nan", "dtype ", 1, special_value},
    {"likely", "condition ", 1, likely},
    {"max_num_threads", "allow_none ", 0, max_num_threads},
    {"select", "condition if_true if_false ", 3, select_either},
    {"rsqrt", "x ", 1, rsqrt},
    {"sigmoid", "x ", 1, sigmoid},
    {"ceil_div", "a b ", 2, ceil_div},
    {"popcount", "x ", 1, popcount},
};

static bool is_c_name(const char *name)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > name && !*end && !isdigit((unsigned char)name[0]);
}

static Item call_extern(Translator *t, const Arguments *given)
{
    const Item *items = given->items.items;
    int count = given->items.count - 2;
    if (count < 0 || given->keywords.items[count + 1])
        refuse(t, given->at, "call_extern() takes a type, a function's name, and then numbers");
    DType dtype = known_dtype(t, items[0]);
    if (!is_c_name(known_text(t, items[1], "a function's name")))
        refuse(t, items[1].at, "this is not a name in C");
    Expr **arguments = NEW_ARRAY(t->cx, Expr *, count);
    bool lacks_type = dtype_is_storage(dtype);
    for (int i = 0; i < count; i++) {
        arguments[i] = item_typed(t, items[2 + i]);
        lacks_type |= dtype_is_storage(arguments[i]->dtype);
    }
    if (lacks_type)
        refuse(t, given->at,
               "C has no 16-bit floats, and no types that are smaller still\n  help: cast them to "
               "and from float32");
    Expr *result = expr_variable(t->cx, "returned", dtype, dtype_range(dtype));
    emit_statement(
        t, (Stmt){.kind = STMT_CALL, .text = items[1].text, .call = {result, arguments, count}});
    return item_number(result, given->at);
}

static bool find_scalar_op(const char *name, ScalarOp *op)
{
    static const char *const own_names[SCALAR_SHIFT_LEFT] = {
        [SCALAR_DIVIDE] = "truncdiv", [SCALAR_REMAINDER] = "truncmod", [SCALAR_POWER] = "power",
        [SCALAR_MINIMUM] = "min",     [SCALAR_MAXIMUM] = "max",        [SCALAR_ABSOLUTE] = "abs"};
    name = strcmp(name, "fmod") == 0 ? "truncmod" : strcmp(name, "pow") == 0 ? "power" : name;
    for (int i = 0; i < SCALAR_COUNT; i++) {
        const char *known = i < COUNT(own_names) ? own_names[i] : scalar_name((ScalarOp)i);
        *op = (ScalarOp)i;
        if (known && strcmp(known, name) == 0)
            return true;
    }
    return false;
}

bool builtin_call(Translator *t, const Arguments *given, Item *result)
{
    for (int i = 0; i < COUNT(builtins); i++)
        if (strcmp(given->function, builtins[i].name) == 0) {
            const Item *items =
                arguments_match(t, given, builtins[i].parameters, builtins[i].required);
            *result = builtins[i].evaluate(&(Call){t, given, items, given->at});
            return true;
        }
    DType dtype;
    ScalarOp op;
    if (dtype_from_name(given->function, &dtype)) {
        *result = item_number(item_cast(t, *arguments_match(t, given, "x ", 1), dtype), given->at);
    } else if (find_scalar_op(given->function, &op)) {
        int arity = scalar_arity(op);
        const Item *items = arguments_match(t, given, arity == 1 ? "x " : "a b ", arity);
        *result = number_apply(t, op, items[0], items[arity - 1], given->at);
    } else if (strcmp(given->function, "call_extern") == 0) {
        *result = call_extern(t, given);
    } else {
        return false;
    }
    return true;
}
