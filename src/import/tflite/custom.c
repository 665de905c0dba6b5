#include "import/tflite/custom.h"

#include <inttypes.h>
#include <string.h>

#include "base/integer.h"
#include "import/tflite/flexbuffer.h"

static _Noreturn void refuse_option(const Step *step, const char *name)
{
    graph_fail(step->g, "its option '%s' is missing, or of the wrong kind", name);
}

static bool search_options(const Step *step, const char *name, Flex *found)
{
    FlatVector bytes = step->source->custom_options;
    FlatFile *file = NEW(step->g->cx, FlatFile);
    *file = (FlatFile){step->g->cx, {bytes.data, (size_t)bytes.count}};
    Flex map;
    if (flex_root(file, FLEX_MAP, &map))
        for (int64_t i = 0; i < flex_count(map); i++)
            if (strcmp(flex_key(map, i), name) == 0) {
                *found = flex_item(map, i);
                return true;
            }
    return false;
}

static Flex find_option(const Step *step, const char *name)
{
    Flex found;
    if (!search_options(step, name, &found))
        refuse_option(step, name);
    return found;
}

bool custom_has(const Step *step, const char *name)
{
    Flex found;
    return search_options(step, name, &found);
}

static Value number(const Step *step, const char *name, Flex flex, DType dtype)
{
    Value value;
    if (!flex_number(flex, dtype, &value))
        refuse_option(step, name);
    return value;
}

int64_t custom_integer(const Step *step, const char *name)
{
    return clamped(number(step, name, find_option(step, name), DTYPE_INT64).integer, INT32_MIN,
                   INT32_MAX);
}

int64_t custom_between(const Step *step, const char *name, int64_t least, int64_t most)
{
    int64_t value = custom_integer(step, name);
    if (value >= least && value <= most)
        return value;
    const char *range = least == most ? "" : format(step->g->cx, "from %" PRId64 " to ", least);
    graph_fail(step->g, "its option '%s' is %" PRId64 ", but should be %s%" PRId64, name, value,
               range, most);
}

double custom_real(const Step *step, const char *name)
{
    return number(step, name, find_option(step, name), DTYPE_FLOAT64).real;
}

Tensor custom_integers(const Step *step, const char *name)
{
    Flex list = find_option(step, name);
    if (!flex_is_list(list))
        refuse_option(step, name);
    int64_t count = flex_count(list), *values = NEW_ARRAY(step->g->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = number(step, name, flex_item(list, i), DTYPE_INT64).integer;
    return tensor_view(TYPE(DTYPE_INT64, count), values);
}

int64_t custom_member(const Step *step, int position)
{
    FlatVector bytes = step->source->custom_options;
    FlatVector members = {bytes.data, bytes.count / (int)sizeof(int32_t), DTYPE_INT32};
    if (position >= members.count)
        graph_fail(step->g, "its options have only %d bytes", bytes.count);
    return flat_item(members, position).integer;
}
