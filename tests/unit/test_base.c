#include "unit.h"

#include <math.h>
#include <string.h>

#include "base/fixed_point.h"
#include "base/integer.h"
#include "base/list.h"
#include "base/table.h"
#include "base/tensor.h"
#include "base/text.h"

static void refuse_node(Context *cx, void *data)
{
    fail_at(cx, data, "%d is too many", 3);
}

static void catch_then_fail(Context *cx, void *data)
{
    assert_int_equal(context_try(cx, refuse_node, data), STATUS_BAD_INPUT);
    fail(cx, STATUS_OVER_BUDGET, "%s!", cx->message);
}

static void failures_reach_the_nearest_try(void **state)
{
    Context *cx = *state;
    cx->subject = "m.onnx";
    Origin origin = {.kind = "node", .name = "a\nb", .operator_name = "Conv"};
    assert_int_equal(context_try(cx, catch_then_fail, &origin), STATUS_OVER_BUDGET);
    assert_string_equal(cx->message, "m.onnx: node 'a\\x0ab' (Conv): error: 3 is too many!");
}

static void allocate_too_much(Context *cx, void *data)
{
    (void)data;
    allocate(cx, SIZE_MAX / 2 + 2, 2);
}

static void check_huge_type(Context *cx, void *dims)
{
    type_checked(cx, NULL, DTYPE_INT8, 3, dims);
}

static void sizes_that_overflow_are_refused(void **state)
{
    assert_int_equal(context_try(*state, allocate_too_much, NULL), STATUS_FAILED);
    int64_t dims[] = {0, INT64_C(1) << 32, INT64_C(1) << 32};
    assert_int_equal(context_try(*state, check_huge_type, dims), STATUS_BAD_INPUT);
}

static void lists_and_tables_grow(void **state)
{
    enum { ENTRIES = 5000 };
    Context *cx = *state;
    Strings names = {0};
    Table table = {0};
    for (int i = 0; i < ENTRIES; i++) {
        list_push(cx, &names, format(cx, "name %d", i));
        table_put_named(cx, &table, names.items[i], (void *)names.items[i]);
    }
    for (int i = 0; i < ENTRIES; i++)
        assert_ptr_equal(table_get_named(&table, format(cx, "name %d", i)), names.items[i]);
    assert_null(table_get_named(&table, "name"));
}

static void users_text_is_made_safe(void **state)
{
    assert_string_equal(printable(*state, "caf\xc3\xa9 \xe6\xa8\xa1"), "caf\xc3\xa9 \xe6\xa8\xa1");
    assert_string_equal(printable(*state, "\x1b[\xc0\xaf\xe6\xa8"), "\\x1b[\\xc0\\xaf\\xe6\\xa8");
    assert_string_equal(printable(*state, "\xe2\x80\x8f"), "\\xe2\\x80\\x8f");
    assert_string_equal(identifier_characters(*state, "/a.b::c*/"), "a_b_c");
}

static unsigned half_bits(DType dtype, double real)
{
    uint16_t bits = 0;
    value_store(dtype, &bits, value_of_real(dtype, real));
    return bits;
}

/* The bit patterns are those of IEEE 754's binary16, and of the top half of a binary32. */
static void halves_round_to_even(void **state)
{
    (void)state;
    assert_int_equal(half_bits(DTYPE_FLOAT16, -2), 0xc000);
    assert_int_equal(half_bits(DTYPE_FLOAT16, 2049), 0x6800);
    assert_int_equal(half_bits(DTYPE_FLOAT16, 2051), 0x6802);
    assert_int_equal(half_bits(DTYPE_FLOAT16, 65519), 0x7bff);
    assert_int_equal(half_bits(DTYPE_FLOAT16, 65520), 0x7c00);
    assert_int_equal(half_bits(DTYPE_FLOAT16, 0x1p-24), 0x0001);
    assert_int_equal(half_bits(DTYPE_BFLOAT16, 3.140625), 0x4049);
}

static void integers_wrap_and_floats_saturate(void **state)
{
    (void)state;
    assert_int_equal(value_of_integer(DTYPE_INT8, 200).integer, -56);
    assert_int_equal(value_of_real(DTYPE_INT8, 200).integer, 127);
    assert_int_equal(value_of_real(DTYPE_INT64, -INFINITY).integer, INT64_MIN);
    assert_int_equal(value_of_real(DTYPE_INT32, NAN).integer, 0);
    assert_int_equal(divide_down(-7, 2), -4);
    assert_int_equal(divide_up(-7, 2), -3);
}

static void fixed_point_rounds_as_specified(void **state)
{
    (void)state;
    assert_int_equal(fixed_multiply_high(INT32_MIN, INT32_MIN), INT32_MAX);
    assert_int_equal(fixed_multiply_high(-3, 1 << 30), -1);
    assert_int_equal(fixed_shift_round(-3, 1), -2);
    assert_int_equal(fixed_rescale(1000, fixed_scale(0.1)), 100);
    for (int32_t a = 0; a > -(30 << 26); a -= 1234567)
        assert_true(fabs(fixed_exp(a) * 0x1p-31 - exp(a * 0x1p-26)) < 1e-6);
}

static void a_strided_view_reads_in_order(void **state)
{
    static const int16_t data[] = {1, 2, 3, 4, 5, 6}, want[] = {3, 6, 2, 5, 1, 4};
    Tensor turned = {TYPE(DTYPE_INT16, 3, 2), data, .layout = {2, {-1, 3}}};
    assert_memory_equal(tensor_bytes(*state, &turned), want, sizeof want);
    assert_int_equal(tensor_integer(&turned, 3), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(failures_reach_the_nearest_try),
        UNIT(sizes_that_overflow_are_refused),
        UNIT(lists_and_tables_grow),
        UNIT(users_text_is_made_safe),
        UNIT(halves_round_to_even),
        UNIT(integers_wrap_and_floats_saturate),
        UNIT(fixed_point_rounds_as_specified),
        UNIT(a_strided_view_reads_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
