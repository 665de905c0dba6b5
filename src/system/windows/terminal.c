#include "system/terminal.h"

#include "system/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

/* The console outlives us, so it gets its own code page back. */
static UINT earlier_code_page;

static void restore_console(void)
{
    (void)fflush(NULL);
    SetConsoleOutputCP(earlier_code_page);
}

static BOOL WINAPI restore_on_interrupt(DWORD event)
{
    (void)event;
    SetConsoleOutputCP(earlier_code_page);
    return FALSE;
}

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

static void prepare_stream(FILE *stream)
{
    _setmode(_fileno(stream), _O_BINARY);
    DWORD mode;
    if (!GetConsoleMode(handle_of(stream), &mode))
        return;
    SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    /* Or the console would get each byte alone, and not the letter that several of them spell. */
    (void)setvbuf(stream, NULL, _IOFBF, 1 << 20);
}

/* Those that `main` gets have lost what the user's code page cannot spell. */
static void replace_words(int *count, char ***words)
{
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), count);
    *words = wide ? calloc(*count + 1, sizeof **words) : NULL;
    bool is_whole = *words;
    for (int i = 0; is_whole && i < *count; i++)
        is_whole = ((*words)[i] = win32_narrow(wide[i]));
    LocalFree(wide);
    if (is_whole)
        return;
    (void)fputs("error: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void system_begin_command(int *count, char ***words)
{
    replace_words(count, words);
    prepare_stream(stdout);
    prepare_stream(stderr);
    earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page && earlier_code_page != CP_UTF8 && SetConsoleOutputCP(CP_UTF8)) {
        (void)atexit(restore_console);
        SetConsoleCtrlHandler(restore_on_interrupt, TRUE);
    }
}

bool system_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode) && (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int system_terminal_columns(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handle_of(stream), &screen))
        return 0;
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}
