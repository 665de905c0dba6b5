#include "target/script/run.h"

#include <inttypes.h>

#include "host/board.h"
#include "host/environment.h"
#include "host/file.h"
#include "host/interrupt.h"
#include "host/process.h"
#include "plan/actual.h"
#include "plan/layer/failure.h"
#include "target/runtime.h"

/* No module can be named so, and therefore neither hides one of Python's own. */
#define SCRIPT_FILE "model-script.py"
#define SERVER_FILE "model-server.py"

static void probe(Context *cx, void *python)
{
    Process process = {.role = "Python", .words = *(const Strings *)python, .folder = "/"};
    list_push(cx, &process.words, "-c");
    list_push(cx, &process.words,
              "import sys, importlib.util as u;"
              "sys.exit(sys.version_info < (3, 10) or not u.find_spec('numpy'))");
    process_run(cx, &process);
}

static Strings usable_python(Context *cx, const char *command)
{
    Strings words = {0};
    process_split_words(cx, &words, command);
    if (words.count)
        words.items[0] = process_find(cx, words.items[0]);
    if (!words.count || !words.items[0] || context_try(cx, probe, &words) != STATUS_OK)
        return (Strings){0};
    return words;
}

static const char *chosen_python(Context *cx)
{
    return environment_value(cx, "PYTHON");
}

/* Debian's NumPy serves only the system's own Python, which another may hide. */
static Strings find_python(Context *cx)
{
    if (chosen_python(cx))
        return usable_python(cx, chosen_python(cx));
    static const char *const commands[] = {"python3", "/usr/bin/python3", "python"};
    Strings words = {0};
    for (int i = 0; i < COUNT(commands) && !words.count; i++)
        words = usable_python(cx, commands[i]);
    return words;
}

const char *script_obstacle(Context *cx, const Target *target)
{
    (void)target;
    if (find_python(cx).count)
        return NULL;
    return format(cx,
                  "'%s' is not Python 3.10 or later with NumPy; `apt install python3-numpy`, or "
                  "set PYTHON to another",
                  printable(cx, chosen_python(cx) ? chosen_python(cx) : "python3"));
}

typedef struct {
    const Output *output;
    Process process;
    Bytes results;
} Job;

static void run_in_folder(Context *cx, void *data)
{
    Job *job = data;
    job->process.folder = folder_make_private(cx, path_for_temporaries(cx), "ingot-");
    Files files = {0};
    for (int i = 0; i < job->output->files.count; i++)
        list_push(cx, &files, job->output->files.items[i]);
    list_push(cx, &files, output_text_file(cx, SERVER_FILE, runtime_file("script/serve.py")));
    files.items[0].name = SCRIPT_FILE;
    save_files(cx, &(Destination){job->process.folder, files.items, files.count}, 1);
    job->results = process_run(cx, &job->process);
}

static void remove_folder(void *data, bool failed)
{
    (void)failed;
    const Job *job = data;
    if (job->process.folder)
        folder_remove(job->process.folder);
}

static void require_no_complaint(Context *cx, const Plan *plan, const RunRequest *request,
                                 Bytes *results)
{
    const struct {
        int32_t bytes, run, layer;
    } *ending = board_take_last(cx, results, sizeof *ending);
    if (!ending->bytes)
        return;
    const char *cause = board_take_last(cx, results, (size_t)ending->bytes);
    if (ending->layer < 0)
        fail_at(cx, NULL, "%s%s", printable(cx, cause), runner_when(cx, request, ending->run));
    board_refuse_inputs(cx, layer_origin(cx, plan->layers.items[ending->layer]),
                        printable(cx, cause), request, ending->run);
}

/* The script gives them in the order of its lines. */
static const int64_t *take_learned_sizes(Context *cx, const Plan *plan, Bytes *results)
{
    int64_t *sizes = NEW_ARRAY(cx, int64_t, plan->checks.count);
    SizeSteps steps = plan_size_steps(cx, plan);
    for (int i = steps.count - 1; i >= 0; i--)
        if (steps.items[i]->kind == SIZE_LEARNED)
            sizes[steps.items[i]->check] = *(int64_t *)board_take_last(cx, results, sizeof *sizes);
    return plan->varies ? sizes : NULL;
}

RunResult script_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Plan *plan = compiled->plan;
    Job job = {&compiled->output, .process = {"the script", find_python(cx),
                                              .input = board_input_stream(cx, plan, request)}};
    process_split_words(cx, &job.process.words,
                        format(cx, "-B " SERVER_FILE " " SCRIPT_FILE " %" PRId64 "%s%s",
                               request->runs, plan->takes_shapes ? " shapes" : "",
                               request->in_sequence ? " in-sequence" : ""));
    interrupt_hold(cx, run_in_folder, remove_folder, &job);
    require_no_complaint(cx, plan, request, &job.results);

    const int64_t *sizes = take_learned_sizes(cx, plan, &job.results);
    RunResult result = board_take_results(cx, &job.results, plan, request);
    const double *times =
        board_take(cx, &job.results, (size_t)(1 + plan->layers.count) * sizeof(double));
    result.measured = (Measurements){
        .time_us = times[0], .layer_us = request->profile ? times + 1 : NULL, .sizes = sizes};
    return result;
}
