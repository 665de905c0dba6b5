#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "print.h"
#include "style.h"
#include "system/conventions.h"
#include "system/file.h"

typedef struct {
    Ingot *ingot;
    json_t *cases; /* NULL unless the report is wanted */
    int passed, failed;
    IngotStatus worst;
} Tally;

static json_t *describe_case(const Ingot *ingot, const char *folder, IngotStatus status)
{
    const char *report = ingot_report(ingot);
    return json_pack("{s:o?, s:b, s:s*, s:o*}", "case", json_string(folder), "passed", !status,
                     "error", status ? ingot_error(ingot) : NULL, "report",
                     report ? parse_json(report) : NULL);
}

static void verify_case(Tally *tally, const char *folder)
{
    IngotStatus status = ingot_verify(tally->ingot, folder);
    tally->passed += !status;
    tally->failed += !!status;
    tally->worst = status > tally->worst ? status : tally->worst;
    if (tally->cases) {
        json_array_append_new(tally->cases, describe_case(tally->ingot, folder, status));
    } else {
        style_print(stdout, status ? STYLE_BAD : STYLE_GOOD, "%s", status ? "FAIL" : "ok  ");
        printf(" ");
        print_safely(stdout, folder);
        printf("\n");
        (void)fflush(stdout);
    }
    if (status)
        style_print_message(ingot_error(tally->ingot));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool holds(char *const *names, size_t count, const char *stem, const char *extension)
{
    size_t length = strlen(stem);
    for (size_t i = 0; i < count; i++)
        if (strncasecmp(names[i], stem, length) == 0 &&
            strcasecmp(names[i] + length, extension) == 0)
            return true;
    return false;
}

/* Without answers, a model.py is more likely a program that makes the cases below it. */
static bool holds_case(char *const *names, size_t count)
{
    bool has_answers = holds(names, count, "output_0", ".npy") ||
                       holds(names, count, "output_0", ".pb") || holds(names, count, "run_0", "");
    return holds(names, count, "model", ".onnx") || holds(names, count, "model", ".tflite") ||
           holds(names, count, "model", ".relay") ||
           (holds(names, count, "model", ".py") && has_answers);
}

/* Verifies the folder if it is a case, or else the cases below it. Links are not followed. */
static void search(Tally *tally, const char *folder)
{
    char **names = system_list_folder(folder);
    size_t count = 0;
    while (names && names[count])
        count++;
    if (count)
        qsort(names, count, sizeof *names, compare_names);
    bool is_case = holds_case(names, count);
    if (is_case)
        verify_case(tally, folder);
    for (size_t i = 0; i < count && !is_case; i++) {
        bool has_slash = strchr(system_conventions.separators, folder[strlen(folder) - 1]);
        size_t room = strlen(folder) + strlen(names[i]) + sizeof "/";
        char *path = require_memory(malloc(room));
        (void)snprintf(path, room, "%s%s%s", folder, has_slash ? "" : "/", names[i]);
        if (names[i][0] != '.' && system_link_status(path).kind == FILE_IS_FOLDER)
            search(tally, path);
        free(path);
    }
    system_free_names(names);
}

static void print_tally(const Tally *tally)
{
    if (!tally->cases) {
        printf("%d passed, %d failed\n", tally->passed, tally->failed);
        return;
    }
    json_t *report =
        require_memory(json_pack("{s:i, s:i, s:i, s:o}", "format", 1, "passed", tally->passed,
                                 "failed", tally->failed, "cases", tally->cases));
    print_json(report);
    json_decref(report);
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    Tally tally = {.ingot = ingot, .cases = arguments->json ? require_memory(json_array()) : NULL};
    for (int i = 0; i < arguments->operand_count; i++) {
        int before = tally.passed + tally.failed;
        search(&tally, arguments->operands[i]);
        /* Where there is no case, the library says what one needs. */
        if (tally.passed + tally.failed == before)
            verify_case(&tally, arguments->operands[i]);
    }
    print_tally(&tally);
    return tally.worst;
}

const Command command_verify = {
    .name = "verify",
    .synopsis = "CASE_DIR ...",
    .summary = "run cases and compare with their stored answers",
    .details =
        "A case is a folder with model.onnx, .tflite, .relay or .py, input_N.npy and\n"
        "output_N.npy. Other folders are searched for cases. Integers must be equal, and\n"
        "floats within 1e-5 + 1e-4 * |answer|; {\"atol\": X} in tolerance.json replaces\n"
        "the 1e-5. Folders run_0, run_1, ... hold the inputs and outputs of consecutive runs\n"
        "of one build, and options.txt the model's options, such as --dim.",
    .example = "ingot verify examples/digits --target c",
    .operands = OPERANDS_FOLDERS,
    .prints_errors = true,
    .run = run,
};
