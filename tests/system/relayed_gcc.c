/* Debian has no C compiler that runs on Windows. Built as gcc.exe, this has Wine run Linux's cross
 * compiler in its place, with the same words and in the same folder. */
#include <stdlib.h>
#include <windows.h>

static void *from_wine(const char *library, const char *name)
{
    return (void *)GetProcAddress(GetModuleHandleA(library), name);
}

int main(int count, char **words)
{
    char *(*unix_name)(const wchar_t *path) = from_wine("kernel32", "wine_get_unix_file_name");
    int (*spawn)(char **words, int waits) = from_wine("ntdll", "__wine_unix_spawnvp");
    char *start[] = {"/usr/bin/env", "-C", unix_name(L"."), "x86_64-w64-mingw32-gcc"};
    char **all = calloc(ARRAYSIZE(start) + count, sizeof *all);
    memcpy(all, start, sizeof start);
    memcpy(all + ARRAYSIZE(start), words + 1, (count - 1) * sizeof *words);
    return spawn(all, 1);
}
