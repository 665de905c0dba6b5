#include "unit.h"

#include <string.h>

#include "base/text.h"
#include "host/file.h"
#include "host/npy.h"
#include "host/process.h"
#include "host/tensor_file.h"
#include "system/conventions.h"

static void words_split_as_in_a_shell_but_never_expand(void **state)
{
    static const char *const want[] = {"ccache", "my cc", "-DA=it's", "a b", "$HOME;*", ""};
    const char *posix = " ccache\t'my cc' -DA=\"it's\" a\\ b $HOME;* '' ";
    const char *windows = " ccache\t\"my cc\" -DA=it's a\" \"b $HOME;* \"\" ";
    Strings words = {0};
    process_split_words(*state, &words, system_conventions.escapes_words ? posix : windows);
    assert_int_equal(words.count, COUNT(want));
    for (int i = 0; i < COUNT(want); i++)
        assert_string_equal(words.items[i], want[i]);
}

static void paths_split_and_join(void **state)
{
    assert_string_equal(path_folder(*state, "m.onnx"), ".");
    assert_string_equal(path_folder(*state, "/m.onnx"), "/");
    assert_string_equal(path_folder(*state, "a/b/m.onnx"), "a/b");
    assert_string_equal(path_join(*state, "a/", "b"), "a/b");
}

static void tensor_names_become_distinct_file_names(void **state)
{
    static const char *const cases[][2] = {
        {"conv/out:0", "conv%2Fout%3A0.npy"},
        {"relu", "relu.npy"},
        {"ReLU", "ReLU~2.npy"},
        {"relu~2", "relu%7E2.npy"},
        {"", "~1.npy"},
        {"..", "%2E..npy"},
        {"\xff\n", "%FF%0A.npy"},
    };
    Table taken = {0};
    for (int i = 0; i < COUNT(cases); i++)
        assert_string_equal(tensor_file_name(*state, cases[i][0], &taken), cases[i][1]);

    Text long_name = text_new(*state);
    for (int i = 0; i < 200; i++)
        text_add(&long_name, "\xe6\xa8\xa1");
    const char *name = tensor_file_name(*state, text_string(&long_name), &taken);
    assert_in_range(strlen(name), 200, 255);
    assert_string_equal(printable(*state, name), name);
}

/* An accepted file's elements must all lie inside it, which the sanitized build checks. */
static void decode(Context *cx, void *data)
{
    const Bytes *file = data;
    Tensor tensor = npy_decode(cx, (Bytes){duplicate(cx, file->data, file->size), file->size});
    duplicate(cx, tensor_bytes(cx, &tensor), (size_t)type_bytes(tensor.type));
}

static void damaged_npy_is_read_or_refused(void **state)
{
    static const float values[6] = {1, 2, 3, 4, 5, 6};
    Context *cx = *state;
    Tensor tensor = tensor_view(TYPE(DTYPE_FLOAT32, 2, 3), values);
    OutputFile encoded = npy_encode(cx, "x.npy", &tensor);
    Text whole = text_new(cx);
    for (int i = 0; i < encoded.parts.count; i++)
        text_add_bytes(&whole, encoded.parts.items[i].data, encoded.parts.items[i].size);
    Bytes file = {(const uint8_t *)whole.data, whole.size};
    assert_int_equal(context_try(cx, decode, &file), STATUS_OK);

    for (size_t at = 0; at < whole.size; at++) {
        assert_int_equal(context_try(cx, decode, &(Bytes){file.data, at}), STATUS_BAD_INPUT);
        static const char replacements[] = "9-(),:'T>\xff";
        char original = whole.data[at];
        for (size_t i = 0; i < sizeof replacements; i++) {
            whole.data[at] = replacements[i];
            Status status = context_try(cx, decode, &file);
            assert_true(status == STATUS_OK || status == STATUS_BAD_INPUT);
        }
        whole.data[at] = original;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(words_split_as_in_a_shell_but_never_expand),
        UNIT(paths_split_and_join),
        UNIT(tensor_names_become_distinct_file_names),
        UNIT(damaged_npy_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
