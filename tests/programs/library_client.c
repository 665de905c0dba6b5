/* Uses all of ingot.h as a program would, and is valid both as C and as C++. It takes the locale
 * of its environment. usage: library_client SUBTRACT.onnx CASE_DIR OUTPUT_DIR CACHE.onnx
 *
 * The first model computes a - b for two inputs of shape [batch, 3]. The other adds x to a cache,
 * and gives all of that, negated, and the numbers below `limit`. */
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingot.h"

#define CHECK(condition) check(condition, __LINE__)

static void check(int holds, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "the check on line %d failed\n", line);
    abort();
}

static Ingot *open_model(const char *path)
{
    Ingot *ingot = ingot_new();
    CHECK(ingot != NULL);
    CHECK(ingot_set_model_file(ingot, path) == INGOT_OK);
    CHECK(ingot_set_option(ingot, "target", "c") == INGOT_OK);
    return ingot;
}

static void survive_mistakes(const char *path)
{
    Ingot *ingot = ingot_new();
    CHECK(ingot_compile(ingot) == INGOT_BAD_USAGE);
    CHECK(ingot_write_files(ingot, "never") == INGOT_BAD_USAGE);
    CHECK(!ingot_report(ingot) && !ingot_output(ingot, 0) && !ingot_file_name(ingot, -1));
    CHECK(ingot_set_option(ingot, "taget", "c") == INGOT_BAD_USAGE);
    CHECK(strstr(ingot_error(ingot), "did you mean 'target'?") != NULL);
    CHECK(ingot_set_option(ingot, "target", NULL) == INGOT_BAD_USAGE);
    CHECK(ingot_set_option(ingot, "no-winograd", "1") == INGOT_BAD_USAGE);
    for (int i = 0; ingot_option(i); i++) {
        const char *wrong = ingot_option(i)->kind == INGOT_VALUE_NONE ? "1" : NULL;
        CHECK(ingot_set_option(ingot, ingot_option(i)->name, wrong) == INGOT_BAD_USAGE);
    }
    IngotTensor odd = {"float33", 0, NULL, ""};
    CHECK(ingot_add_input(ingot, NULL, &odd) == INGOT_BAD_USAGE);
    CHECK(ingot_set_model_bytes(ingot, "\x08\x07\x3a\x7f", 4, "cut.onnx") == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_BAD_INPUT);
    CHECK(strstr(ingot_error(ingot), "cut.onnx") != NULL);

    CHECK(ingot_set_model_file(ingot, path) == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_BAD_INPUT);
    CHECK(ingot_set_option(ingot, "dim", "batch=2") == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_OK && !ingot_error(ingot)[0]);
    CHECK(ingot_set_option(ingot, "ram", "1") == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_OVER_BUDGET && ingot_file_count(ingot) == 0);
    ingot_free(ingot);
    ingot_free(NULL);
}

static void compile_from_memory(const char *path)
{
    static char model[4096];
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    size_t size = fread(model, 1, sizeof model, file);
    CHECK(fclose(file) == 0);

    Ingot *ingot = ingot_new();
    CHECK(ingot_set_model_bytes(ingot, model, size, "held.onnx") == INGOT_OK);
    memset(model, 0, sizeof model);
    CHECK(ingot_set_option(ingot, "shape", "a=2x3") == INGOT_OK);
    const char *text = "";
    CHECK(ingot_survey(ingot, &text) == INGOT_OK && strstr(text, "\"inputs\""));
    CHECK(ingot_dump(ingot, "dot", "import", &text) == INGOT_OK && strstr(text, "digraph"));
    CHECK(ingot_compile(ingot) == INGOT_OK && ingot_file_count(ingot) == 3);
    CHECK(strcmp(ingot_file_name(ingot, 2), "held.json") == 0);
    const void *bytes = "";
    CHECK(ingot_file_contents(ingot, 2, &bytes, &size) == INGOT_OK);
    CHECK(size == strlen(ingot_report(ingot)) && memcmp(bytes, ingot_report(ingot), size) == 0);
    CHECK(ingot_file_contents(ingot, 3, &bytes, &size) == INGOT_BAD_USAGE);
    CHECK(ingot_report_html(ingot, &text) == INGOT_OK && strstr(text, "</html>"));
    CHECK(ingot_write_report_html(ingot, "") == INGOT_BAD_USAGE);
    CHECK(ingot_targets(ingot, &text) == INGOT_OK && strstr(text, "\"native\""));
    CHECK(ingot_operators(ingot, &text) == INGOT_OK && strstr(text, "| Sub |"));
    ingot_free(ingot);
}

static void load_and_call(const char *path)
{
    static const float b[] = {1, 2, 3};
    static const int64_t shape[] = {1, 3};
    const IngotTensor constant = {"float32", 2, shape, b};
    const IngotLoaded *loaded = NULL;
    Ingot *ingot = open_model(path);
    CHECK(ingot_set_option_data(ingot, "const", NULL, &constant) == INGOT_BAD_USAGE);
    CHECK(ingot_set_option_data(ingot, "const", "b", &constant) == INGOT_OK);
    CHECK(ingot_load(ingot, &loaded) == INGOT_BAD_USAGE);
    CHECK(ingot_compile(ingot) == INGOT_OK && ingot_load(ingot, &loaded) == INGOT_OK);

    static unsigned char room[4096];
    void *arena = room + -(uintptr_t)room % loaded->alignment;
    float a[] = {5, 5, 5}, difference[3] = {0};
    void *tensors[] = {a, difference};
    CHECK(loaded->arena_bytes + loaded->alignment <= sizeof room && !loaded->state_bytes);
    CHECK(loaded->run(arena, NULL, tensors) == 0 && difference[0] == 4 && difference[2] == 2);

    CHECK(ingot_set_option(ingot, "target", "cortex-m4") == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_OK && ingot_load(ingot, &loaded) == INGOT_BAD_USAGE);
    ingot_free(ingot);
}

static void call_with_shapes(const char *path)
{
    const IngotLoaded *loaded = NULL;
    Ingot *ingot = open_model(path);
    CHECK(ingot_set_option(ingot, "dim", "*=0..8") == INGOT_OK);
    CHECK(ingot_set_option(ingot, "state", "past=present") == INGOT_OK);
    CHECK(ingot_compile(ingot) == INGOT_OK);
    CHECK(ingot_load_entry(ingot, "absent", &loaded) == INGOT_BAD_USAGE);
    CHECK(ingot_load_entry(ingot, NULL, &loaded) == INGOT_OK);

    static unsigned char room[2][4096], saved[256];
    void *arena = room[0] + -(uintptr_t)room[0] % loaded->alignment;
    void *state = room[1] + -(uintptr_t)room[1] % loaded->alignment;
    float x[] = {1, 2, 3}, all[8] = {0};
    int64_t limit = 2, numbers[8] = {0}, needed = 0;
    int32_t shapes[] = {3, 0, 0};
    void *tensors[] = {x, &limit, all, numbers, shapes};
    loaded->reset(state);
    CHECK(loaded->run(arena, state, tensors) == 0 && !loaded->outgrown(arena, &needed));
    CHECK(loaded->run(arena, state, tensors) == 0 && shapes[1] == 6 && shapes[2] == 2);
    CHECK(all[5] == -3 && numbers[1] == 1);
    CHECK(loaded->run(arena, state, tensors) != 0 && strstr(loaded->failure(arena), "is full"));

    CHECK(loaded->state_save(state, NULL) <= sizeof saved);
    size_t bytes = loaded->state_save(state, saved);
    CHECK(loaded->truncate(state, 1) == 0 && loaded->state_length(state) == 1);
    limit = 30;
    CHECK(loaded->run(arena, state, tensors) != 0);
    CHECK(loaded->outgrown(arena, &needed) && needed == 30);
    CHECK(loaded->state_restore(state, saved, bytes) == 0 && loaded->state_length(state) == 6);
    ingot_free(ingot);
}

static int stop_at_once(void *calls, const IngotProgress *progress)
{
    CHECK(strcmp(progress->task, "evaluating") == 0 && progress->total == 2);
    return ++*(int *)calls;
}

static void *execute(void *path)
{
    static const float a[] = {5, 1, 1, 2, 9, 2}, b[] = {1, 1, 1, 0, 0, 8};
    static const float difference[] = {4, 0, 0, 2, 9, -6};
    static const int64_t shape[] = {2, 3}, classes[] = {0, 2};
    const IngotTensor first = {"float32", 2, shape, a}, second = {"float32", 2, shape, b};
    const IngotTensor want = {"float32", 2, shape, difference};
    const IngotTensor labels = {"int64", 1, shape, classes};

    Ingot *ingot = open_model((const char *)path);
    CHECK(ingot_add_input(ingot, "b", &second) == INGOT_OK);
    CHECK(ingot_run(ingot) == INGOT_BAD_USAGE);
    CHECK(ingot_add_input(ingot, NULL, &first) == INGOT_OK);
    CHECK(ingot_run(ingot) == INGOT_OK && ingot_output_count(ingot) == 1);
    const IngotTensor *got = ingot_output(ingot, 0);
    CHECK(strcmp(got->dtype, "float32") == 0 && got->rank == 2 && got->shape[1] == 3);
    CHECK(((const float *)got->data)[5] == -6);
    CHECK(ingot_compare(ingot, 0, &want, 0, 0) == INGOT_OK);
    CHECK(ingot_compare(ingot, 0, &first, 7, 0) == INGOT_FAILED);
    CHECK(ingot_compare(ingot, 0, &first, 0, 4) == INGOT_OK);
    int calls = 0;
    ingot_set_progress(ingot, stop_at_once, &calls);
    CHECK(ingot_eval(ingot, &labels) == INGOT_FAILED && calls == 1);
    ingot_set_progress(ingot, NULL, NULL);
    CHECK(ingot_eval(ingot, &labels) == INGOT_OK);
    CHECK(strstr(ingot_report(ingot), "\"accuracy\": 0.5") != NULL);

    ingot_clear_inputs(ingot);
    CHECK(ingot_compare(ingot, 0, &want, 0, 0) == INGOT_OK);
    CHECK(ingot_set_option(ingot, "dim", "batch=4") == INGOT_OK);
    CHECK(ingot_profile(ingot) == INGOT_OK && strstr(ingot_report(ingot), "time_us"));
    ingot_free(ingot);
    return NULL;
}

static void execute_in_threads(char *path)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, execute, path) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void train(Ingot *ingot)
{
    static const float image[64] = {0};
    static const int64_t shape[] = {1, 8, 8, 1}, classes[] = {3};
    const IngotTensor samples = {"float32", 4, shape, image}, labels = {"int64", 1, shape, classes};
    CHECK(ingot_train(ingot, &labels) == INGOT_BAD_USAGE);
    CHECK(ingot_add_input(ingot, NULL, &samples) == INGOT_OK);
    CHECK(ingot_set_option(ingot, "train", "last") == INGOT_OK);
    CHECK(ingot_train(ingot, &labels) == INGOT_OK && ingot_file_count(ingot) == 1);
    CHECK(strcmp(ingot_file_name(ingot, 0), "model.checkpoint") == 0);
}

static void verify_and_write(const char *case_folder, const char *output_folder)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/model.tflite", case_folder);
    Ingot *ingot = open_model(path);
    CHECK(ingot_verify(ingot, case_folder) == INGOT_OK);
    Ingot *branch = ingot_branch(ingot);
    CHECK(branch != NULL);
    CHECK(ingot_set_destination(branch, NULL, path) == INGOT_OK);
    CHECK(ingot_compile(branch) == INGOT_BAD_USAGE && strstr(ingot_error(branch), "reads that"));
    CHECK(ingot_set_destination(branch, output_folder, NULL) == INGOT_OK);
    CHECK(ingot_compile(branch) == INGOT_OK);
    CHECK(ingot_write_files(branch, output_folder) == INGOT_OK);
    ingot_free(branch);
    CHECK(ingot_synthesize(ingot) == INGOT_BAD_USAGE && strstr(ingot_error(ingot), "rtl"));
    train(ingot);
    ingot_free(ingot);
}

int main(int count, char **words)
{
    static const char *const choices[] = {"alpha", "gamma", NULL};
    CHECK(count == 5 && setlocale(LC_ALL, ""));
    CHECK(ingot_suggest("gamam", choices) == choices[1] && !ingot_suggest("pi", choices));
    survive_mistakes(words[1]);
    compile_from_memory(words[1]);
    load_and_call(words[1]);
    call_with_shapes(words[4]);
    execute_in_threads(words[1]);
    verify_and_write(words[2], words[3]);
    printf("ingot %s, where a half is %.1f\n", ingot_version(), 0.5);
    return 0;
}
