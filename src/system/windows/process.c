#include "system/process.h"

#include "system/windows/win32.h"

char *system_variable(const char *name)
{
    wchar_t *wide_name = win32_wide(name);
    DWORD room = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = room ? calloc(room, sizeof *wide) : NULL;
    bool fits = wide && GetEnvironmentVariableW(wide_name, wide, room) < room;
    char *value = fits ? win32_narrow(wide) : NULL;
    free(wide);
    free(wide_name);
    return value;
}

int64_t system_process_number(void)
{
    return GetCurrentProcessId();
}

bool system_process_is_gone(int64_t number)
{
    if (number <= 0 || number > MAXDWORD)
        return false;
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)number);
    if (!process)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    bool has_ended = WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return has_ended;
}

/* A child gets one line, which its C library splits again. Backslashes are plain there unless a
 * quote follows them, and then each pair stands for one. Returns the new end of the line. */
static char *add_quoted(char *end, const char *word)
{
    *end++ = '"';
    for (size_t backslashes = 0;; word++) {
        if (*word == '"' || !*word) {
            size_t extra = backslashes + (*word == '"');
            end = (char *)memset(end, '\\', extra) + extra;
        }
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        *end++ = *word;
    }
    *end++ = '"';
    return end;
}

/* Every word is quoted, which also keeps the programs of MSYS2 from expanding wildcards. */
static wchar_t *command_line(const char *const *words)
{
    size_t room = 1;
    for (const char *const *word = words; *word; word++)
        room += 2 * strlen(*word) + sizeof " \"\"";
    char *line = calloc(room, 1), *end = line;
    if (!line)
        return NULL;
    for (const char *const *word = words; *word; word++) {
        if (word != words)
            *end++ = ' ';
        end = add_quoted(end, *word);
        /* Some programs look for their own folder in the first word, and only by backslashes. */
        for (char *slash = line; word == words && (slash = strchr(slash, '/'));)
            *slash = '\\';
    }
    wchar_t *wide = win32_wide(line);
    free(line);
    return wide;
}

/* It starts suspended, so that it joins its family before it can have children. */
static bool create(const Launch *launch, STARTUPINFOEXW *start, SystemChild *child)
{
    wchar_t *program = win32_path(launch->words[0]), *line = command_line(launch->words);
    wchar_t *folder = launch->folder ? win32_path(launch->folder) : NULL;
    DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_SUSPENDED;
    /* Or a program without a console would open a window for each child. */
    flags |= GetConsoleCP() ? 0 : CREATE_NO_WINDOW;
    PROCESS_INFORMATION created;
    bool started = program && line && (folder || !launch->folder) &&
                   win32_check(CreateProcessW(program, line, NULL, NULL, TRUE, flags, NULL, folder,
                                              &start->StartupInfo, &created));
    free(folder);
    free(line);
    free(program);
    if (!started)
        return false;
    HANDLE family = CreateJobObjectW(NULL, NULL);
    AssignProcessToJobObject(family, created.hProcess);
    ResumeThread(created.hThread);
    CloseHandle(created.hThread);
    *child = (SystemChild){.process = (intptr_t)created.hProcess, .family = (intptr_t)family};
    return true;
}

/* The child inherits these handles and no others. */
static bool create_with(const Launch *launch, HANDLE *streams, SystemChild *child)
{
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW start = {{.cb = sizeof start,
                             .dwFlags = STARTF_USESTDHANDLES,
                             .hStdInput = streams[STREAM_INPUT],
                             .hStdOutput = streams[STREAM_OUTPUT],
                             .hStdError = streams[STREAM_ERROR]},
                            malloc(size)};
    LPPROC_THREAD_ATTRIBUTE_LIST list = start.lpAttributeList;
    bool started = false;
    if (list && win32_check(InitializeProcThreadAttributeList(list, 1, 0, &size))) {
        started = win32_check(UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                                        streams, STREAM_COUNT * sizeof *streams,
                                                        NULL, NULL)) &&
                  create(launch, &start, child);
        DeleteProcThreadAttributeList(list);
    }
    free(list);
    return started;
}

int system_start(const Launch *launch, SystemChild *child)
{
    HANDLE streams[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++) {
        streams[i] = (HANDLE)launch->streams[i];
        SetHandleInformation(streams[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    int error = create_with(launch, streams, child) ? 0 : errno;
    for (int i = 0; i < STREAM_COUNT; i++)
        SetHandleInformation(streams[i], HANDLE_FLAG_INHERIT, 0);
    return error;
}

static const char *crash_text(DWORD status)
{
    switch (status) {
    case STATUS_ACCESS_VIOLATION:
        return "Access violation";
    case STATUS_ILLEGAL_INSTRUCTION:
        return "Illegal instruction";
    case STATUS_STACK_OVERFLOW:
        return "Stack overflow";
    case STATUS_DLL_NOT_FOUND:
        return "A DLL that it needs is not on the PATH";
    case STATUS_CONTROL_C_EXIT:
        return "Interrupt";
    default:
        return NULL;
    }
}

int system_collect(SystemChild *child)
{
    HANDLE process = (HANDLE)child->process;
    if (WaitForSingleObject(process, 0) == WAIT_TIMEOUT)
        return EAGAIN;
    DWORD status = 0;
    int error = win32_check(GetExitCodeProcess(process, &status)) ? 0 : errno;
    CloseHandle(process);
    CloseHandle((HANDLE)child->family);
    child->crash = crash_text(status);
    child->status = (int)status;
    return error;
}

/* There is no gentler way to stop just one program of a console. */
void system_stop(const SystemChild *child, bool by_force)
{
    (void)by_force;
    TerminateJobObject((HANDLE)child->family, STATUS_CONTROL_C_EXIT);
    TerminateProcess((HANDLE)child->process, STATUS_CONTROL_C_EXIT);
}
