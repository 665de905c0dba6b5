/* Changes of the element type. */
#include "import/onnx/translation.h"
#include "op/bit_cast.h"
#include "op/tiny.h"

static Node *cast_to(Call *call, DType dtype)
{
    static const char *const roundings[] = {
        [POWER_UP] = "up", [POWER_DOWN] = "down", [POWER_NEAREST] = "nearest", NULL};
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    bool saturates = attribute_flag(call, "saturate", true);
    PowerRounding rounding = (PowerRounding)attribute_choice(call, "round_mode", roundings);
    if (dtype == DTYPE_FLOAT8_E8M0FNU)
        return build_power_of_two(g, x, rounding, saturates);
    bool is_float8 = dtype_is_float(dtype) && dtype_bits(dtype) == 8;
    return is_float8 && saturates ? build_saturating_cast(g, x, dtype) : build_cast(g, x, dtype);
}

static DType wanted_type(Call *call)
{
    attribute_require(call, "to");
    return onnx_dtype(call->cx, call->g->origin, attribute_integer(call, "to", 0));
}

static Node *cast(Call *call)
{
    return cast_to(call, wanted_type(call));
}

static Node *cast_like(Call *call)
{
    return cast_to(call, call_input(call, 1)->type.dtype);
}

static Node *bit_cast(Call *call)
{
    return build_bit_cast(call->g, call_input(call, 0), wanted_type(call));
}

const Translation onnx_casts[] = {
    {"BitCast", bit_cast, .inputs = 1, .any_size = true},
    {"Cast", cast, .inputs = 1, .any_size = true,
     .notes = "a float that does not fit an integer type saturates, or is 0 in one of 4 or 2 bits"},
    {"CastLike", cast_like, .inputs = 2, .any_size = true},
    {0},
};
