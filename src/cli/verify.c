#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "command.h"
#include "print.h"
#include "style.h"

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

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool holds(struct dirent *const *entries, int count, const char *stem, const char *extension)
{
    size_t length = strlen(stem);
    for (int i = 0; i < count; i++)
        if (strncasecmp(entries[i]->d_name, stem, length) == 0 &&
            strcasecmp(entries[i]->d_name + length, extension) == 0)
            return true;
    return false;
}

/* Without answers, a model.py is more likely a program that makes the cases below it. */
static bool holds_case(struct dirent *const *entries, int count)
{
    bool has_answers = holds(entries, count, "output_0", ".npy") ||
                       holds(entries, count, "output_0", ".pb") ||
                       holds(entries, count, "run_0", "");
    return holds(entries, count, "model", ".onnx") || holds(entries, count, "model", ".tflite") ||
           holds(entries, count, "model", ".relay") ||
           (holds(entries, count, "model", ".py") && has_answers);
}

/* Verifies the folder if it is a case, or else the cases below it. Links are not followed. */
static void search(Tally *tally, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    bool is_case = holds_case(entries, count);
    if (is_case)
        verify_case(tally, folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%s%s%s", folder,
                              folder[strlen(folder) - 1] == '/' ? "" : "/", entries[i]->d_name);
        struct stat status;
        if (!is_case && length < PATH_MAX && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            search(tally, path);
        free(entries[i]);
    }
    free(entries);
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
