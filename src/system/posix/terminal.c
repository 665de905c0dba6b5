#include "system/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows replaces both */
void system_begin_command(int *count, char ***words)
{
    (void)count, (void)words;
    /* A limit on file size is then an error to report, like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
    /* If our parent ignored this, we could not learn how a tool ended. */
    (void)signal(SIGCHLD, SIG_DFL);
}

bool system_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

int system_terminal_columns(FILE *stream)
{
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
