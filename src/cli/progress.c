#include "progress.h"

#include "print.h"
#include "style.h"
#include "system/terminal.h"
#include "system/thread.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

static const double REDRAW_SECONDS = 0.1;

/* A line that wraps cannot be drawn over. */
static int columns(void)
{
    int width = system_terminal_columns(stderr);
    return width ? width : USUAL_COLUMNS;
}

void progress_erase(ProgressLine *line)
{
    if (line->visible)
        (void)fputs("\r\033[K", stderr);
    (void)fflush(stderr);
    *line = (ProgressLine){0};
}

static void draw(const IngotProgress *progress, double elapsed)
{
    double share = (double)progress->done / (double)progress->total;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    Phrase left = share > 0 && elapsed >= 1 ? phrase(", %.0f s left", elapsed * (1 / share - 1))
                                            : (Phrase){""};
    Phrase text = phrase("%s [%s] %s of %s%s%s%s", progress->task, bar,
                         phrase_count(progress->done).text, phrase_count(progress->total).text,
                         left.text, progress->detail[0] ? ", " : "", progress->detail);
    (void)fprintf(stderr, "\r%.*s\033[K", columns() - 1, text.text);
    (void)fflush(stderr);
}

static int show(void *user, const IngotProgress *progress)
{
    ProgressLine *line = user;
    double now = system_seconds();
    if (progress->done >= progress->total) {
        progress_erase(line);
    } else if (!line->visible || now - line->drawn >= REDRAW_SECONDS) {
        *line = (ProgressLine){line->visible ? line->started : now, now, true};
        draw(progress, now - line->started);
    }
    return 0;
}

void progress_attach(Ingot *ingot, ProgressLine *line)
{
    *line = (ProgressLine){0};
    if (style_is_wanted(stderr))
        ingot_set_progress(ingot, show, line);
}
