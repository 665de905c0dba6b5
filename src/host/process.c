#include "host/process.h"

#include <errno.h>
#include <string.h>

#include "base/integer.h"
#include "base/mapping.h"
#include "base/text.h"
#include "host/file.h"
#include "host/interrupt.h"
#include "system/conventions.h"
#include "system/process.h"
#include "system/thread.h"

enum { MAX_LOG_LINES = 30 };

typedef struct {
    const Process *process;
    SystemFile streams[STREAM_COUNT];
    int stream_count;
    Bytes output;
} Child;

/* Files without names: unlike pipes they cannot deadlock, and nothing can leave them behind. */
static void open_stream(Context *cx, Child *child, Bytes contents)
{
    const char *folder = path_for_temporaries(cx);
    char *path = (char *)path_join(cx, folder, "ingot-XXXXXX");
    SystemFile file = system_open_nameless(path);
    if (file != SYSTEM_NO_FILE)
        child->streams[child->stream_count++] = file;
    if (file == SYSTEM_NO_FILE || !system_write(file, contents.data, contents.size) ||
        !system_rewind(file)) {
        const char *cause = strerror(errno);
        fail(cx, STATUS_FAILED,
             "%s: error: cannot write a temporary file: %s\n"
             "  help: set %s to a folder that is writable and has room",
             printable(cx, folder), cause, system_conventions.temporary_variable);
    }
}

static void close_streams(void *data, bool failed)
{
    (void)failed;
    const Child *child = data;
    for (int i = 0; i < child->stream_count; i++)
        system_close(child->streams[i]);
}

static Bytes read_stream(Context *cx, SystemFile file)
{
    Bytes bytes = mapping_open(cx, file);
    if (!bytes.data)
        fail(cx, STATUS_FAILED, "error: cannot read a temporary file: %s", strerror(errno));
    return bytes;
}

/* It naps, because a library may not catch SIGCHLD. An interrupt that was sent to us alone is
 * passed on, so that no compiler or simulation outlives us. Returns an errno value. */
static int wait_for(SystemChild *child, double seconds, int earlier_interrupt)
{
    enum { SHORTEST_NAP_US = 200, LONGEST_NAP_US = 50000, NAP_FRACTION = 32 };
    bool hangs = false;
    for (int64_t waited_us = 0;;) {
        int error = system_collect(child);
        if (error != EAGAIN)
            return !error && hangs ? ETIMEDOUT : error;
        hangs = seconds > 0 && (double)waited_us > seconds * 1e6;
        int interrupt = system_waiting_interrupt();
        if (hangs || (interrupt && interrupt != earlier_interrupt))
            system_stop(child, hangs);
        int64_t nap_us = clamped(waited_us / NAP_FRACTION, SHORTEST_NAP_US, LONGEST_NAP_US);
        system_sleep(nap_us);
        waited_us += nap_us;
    }
}

static int start_and_wait(Context *cx, const Child *child, SystemChild *started)
{
    const Process *process = child->process;
    const char **words = NEW_ARRAY(cx, const char *, process->words.count + 1);
    memcpy(words, process->words.items, (size_t)process->words.count * sizeof *words);
    int earlier_interrupt = system_waiting_interrupt();
    int error = system_start(&(Launch){words, process->folder, child->streams}, started);
    return error ? error : wait_for(started, process->seconds, earlier_interrupt);
}

static const char *log_text(Context *cx, Bytes log)
{
    Text text = text_new(cx);
    size_t at = 0;
    for (int line = 0; at < log.size && line < MAX_LOG_LINES; line++) {
        const uint8_t *start = log.data + at, *end = memchr(start, '\n', log.size - at);
        size_t length = end ? (size_t)(end - start) : log.size - at;
        size_t shown = length - (length && start[length - 1] == '\r');
        text_print(&text, "\n  %s", printable(cx, format(cx, "%.*s", (int)shown, start)));
        at += length + 1;
    }
    text_add(&text, at < log.size ? "\n  ..." : "");
    return text_string(&text);
}

static const char *outcome_text(Context *cx, const Process *process, int error, SystemChild ended)
{
    if (error == ETIMEDOUT && process->hang)
        return process->hang;
    if (error == ECHILD)
        return "ended unseen, because this program ignores SIGCHLD or waits for every child";
    if (error)
        return format(cx, "could not be run: %s", strerror(error));
    if (ended.crash)
        return format(cx, "was stopped by a signal: %s", ended.crash);
    return format(cx, "failed with status %d", ended.status);
}

static void run_child(Context *cx, void *data)
{
    Child *child = data;
    const Process *process = child->process;
    for (int i = 0; i < STREAM_COUNT; i++)
        open_stream(cx, child, i == STREAM_INPUT ? process->input : (Bytes){0});
    SystemChild ended = {0};
    int error = start_and_wait(cx, child, &ended);
    if (error || ended.crash || ended.status)
        fail(cx, STATUS_FAILED, "%s: error: %s %s%s",
             cx->subject ? printable(cx, cx->subject) : "ingot", process->role,
             outcome_text(cx, process, error, ended),
             log_text(cx, read_stream(cx, child->streams[STREAM_ERROR])));
    child->output = read_stream(cx, child->streams[STREAM_OUTPUT]);
}

Bytes process_run(Context *cx, const Process *process)
{
    Child child = {.process = process};
    interrupt_hold(cx, run_child, close_streams, &child);
    return child.output;
}
