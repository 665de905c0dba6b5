/* What each system's folder of src/system must do alike. Run with words, this is its own child. */
#include "unit.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/mapping.h"
#include "base/text.h"
#include "host/file.h"
#include "host/process.h"
#include "host/save.h"
#include "system/conventions.h"
#include "system/process.h"
#include "system/terminal.h"
#include "system/thread.h"

#define AWKWARD "\xe6\xa8\xa1\xe5\x9e\x8b \xc3\xa9"

static const char *own_program;

static int act_as_child(int count, char **words)
{
    if (strcmp(words[0], "hang") == 0)
        system_sleep(INT64_C(60000000));
    for (int i = 1; i < count; i++)
        printf("%s\n", words[i]);
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, stdin));)
        (void)fwrite(piece, 1, size, stdout);
    return strcmp(words[0], "echo") == 0 ? 0 : 7;
}

static Process child(Context *cx, const char *action)
{
    Process process = {.role = "the child"};
    list_push(cx, &process.words, process_find(cx, own_program));
    list_push(cx, &process.words, action);
    return process;
}

static void run(Context *cx, void *process)
{
    process_run(cx, process);
}

static void remove_folder(void *folder)
{
    folder_remove(folder);
}

static const char *new_folder(Context *cx)
{
    const char *folder = folder_make_private(cx, path_for_temporaries(cx), AWKWARD);
    context_defer(cx, remove_folder, (void *)folder);
    return folder;
}

static void a_child_gets_each_word_as_it_is(void **state)
{
    static const char *const words[] = {"",       "a b",   "\"",      "a\\\"b", "end\\", "c d\\\\",
                                        "%PATH%", "*.exe", "& dir ^", "\t'",    AWKWARD};
    Context *cx = *state;
    Process process = child(cx, "echo");
    process.folder = new_folder(cx);
    Text want = text_new(cx);
    for (int i = 0; i < COUNT(words); i++) {
        list_push(cx, &process.words, words[i]);
        text_print(&want, "%s\n", words[i]);
    }
    Bytes output = process_run(cx, &process);
    assert_string_equal(format(cx, "%.*s", (int)output.size, output.data), text_string(&want));
}

static void a_child_takes_and_gives_more_than_a_pipe_holds(void **state)
{
    enum { SIZE = 1 << 20 };
    Context *cx = *state;
    Process process = child(cx, "echo");
    process.input = (Bytes){memset(allocate(cx, 1, SIZE), 7, SIZE), SIZE};
    Bytes output = process_run(cx, &process);
    assert_int_equal(output.size, SIZE);
    assert_memory_equal(output.data, process.input.data, SIZE);
    assert_null(process_find(cx, "no such program"));
}

static void a_child_that_fails_or_hangs_is_reported(void **state)
{
    Context *cx = *state;
    Process failing = child(cx, "fail"), hanging = child(cx, "hang"), lost = child(cx, "echo");
    assert_int_equal(context_try(cx, run, &failing), STATUS_FAILED);
    assert_non_null(strstr(cx->message, "failed with status 7"));
    hanging.seconds = 0.05;
    hanging.hang = "hangs";
    assert_int_equal(context_try(cx, run, &hanging), STATUS_FAILED);
    assert_non_null(strstr(cx->message, "the child hangs"));
    lost.words.items[0] = path_join(cx, new_folder(cx), "absent");
    assert_int_equal(context_try(cx, run, &lost), STATUS_FAILED);
    assert_non_null(strstr(cx->message, "could not be run"));
}

static void a_lock_has_one_holder_and_leaves_no_file(void **state)
{
    const char *path = path_join(*state, new_folder(*state), "lock");
    SystemFile lock = system_lock(path);
    assert_true(lock != SYSTEM_NO_FILE);
    assert_true(system_lock(path) == SYSTEM_NO_FILE && errno == EBUSY);
    system_unlock(path, lock);
    assert_false(path_exists(path));
}

static void files_are_replaced_at_the_end_of_a_long_path(void **state)
{
    Context *cx = *state;
    const char *top = new_folder(cx), *folder = top;
    for (int i = 0; i < 5; i++)
        folder = path_join(cx, folder, format(cx, "%080d", i));
    for (int i = 0; i < 2; i++) {
        OutputFile file = output_text_file(cx, AWKWARD, i ? "new\n\x1a" : "old");
        save_files(cx, &(Destination){folder, &file, 1}, 1);
        assert_true(save_is_unchanged(cx, path_join(cx, folder, AWKWARD), &file));
        mapping_close_since(cx, NULL);
    }
    Strings names = folder_names(cx, folder);
    assert_int_equal(names.count, 1);
    assert_string_equal(names.items[0], AWKWARD);
    assert_string_equal(path_resolve(cx, path_join(cx, top, ".")), top);
    assert_true(system_claim_folder(top));
    folder_remove(top);
    assert_false(path_exists(top));
}

static void drives_and_backslashes_count_only_on_windows(void **state)
{
    bool windows = system_conventions.has_drives;
    assert_string_equal(path_name("C:\\a\\m.onnx"), windows ? "m.onnx" : "C:\\a\\m.onnx");
    assert_string_equal(path_folder(*state, "C:\\a\\m.onnx"), windows ? "C:\\a" : ".");
    assert_string_equal(path_folder(*state, "C:\\m.onnx"), windows ? "C:\\" : ".");
    assert_string_equal(path_folder(*state, "C:m.onnx"), windows ? "C:" : ".");
    assert_string_equal(path_join(*state, "C:", "m.onnx"), windows ? "C:m.onnx" : "C:/m.onnx");
    assert_int_equal(path_climbs_out("a\\..\\..\\b"), windows);
    assert_int_equal(path_climbs_out("D:b"), windows);
    assert_int_equal(path_climbs_out("\\\\server\\share"), windows);

    Strings words = {0};
    process_split_words(*state, &words, "\"C:\\Program Files\\gcc\" -O1");
    assert_int_equal(words.count, 2);
    assert_string_equal(words.items[0], windows ? "C:\\Program Files\\gcc" : "C:Program Filesgcc");
}

/* MinGW's own library is not. The sine of the double nearest to pi is its distance from pi. */
static void maths_is_exact_where_generated_code_depends_on_it(void **state)
{
    (void)state;
    volatile float near_one = 1 + 0x1p-12F, tiny = 0x1p-60F;
    assert_true(fmaf(near_one, near_one, tiny) == 1 + 0x1p-11F + 0x1p-23F);
    assert_true(fmaf(near_one, near_one, -tiny) == 1 + 0x1p-11F);
    assert_true(fmaf(near_one, near_one, -1) == 0x1p-11F + 0x1p-24F);
    volatile double pi = M_PI;
    assert_true(sin(pi) == 0x1.1a62633145c07p-53 && cos(pi / 2) == 0x1.1a62633145c07p-54);
}

int main(int count, char **words)
{
    system_begin_command(&count, &words);
    if (count > 1)
        return act_as_child(count - 1, words + 1);
    own_program = words[0];
    const struct CMUnitTest tests[] = {
        UNIT(a_child_gets_each_word_as_it_is),
        UNIT(a_child_takes_and_gives_more_than_a_pipe_holds),
        UNIT(a_child_that_fails_or_hangs_is_reported),
        UNIT(a_lock_has_one_holder_and_leaves_no_file),
        UNIT(files_are_replaced_at_the_end_of_a_long_path),
        UNIT(maths_is_exact_where_generated_code_depends_on_it),
        UNIT(drives_and_backslashes_count_only_on_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
