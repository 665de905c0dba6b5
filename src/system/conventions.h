/* Names and habits that differ between systems.
 *
 * This folder is all that knows the operating system. Each header here is implemented once in
 * posix/, for Linux and macOS, and once in windows/. Text is UTF-8 everywhere. Unless it says
 * otherwise, a function that fails returns false, NULL or SYSTEM_NO_FILE, and sets errno. */
#ifndef INGOT_SYSTEM_CONVENTIONS_H
#define INGOT_SYSTEM_CONVENTIONS_H

#include <stdbool.h>

typedef struct {
    const char *separators;     /* between the names of a path. A slash is always one */
    const char *list_separator; /* between the folders of PATH */
    bool has_drives;            /* as in C:\models */
    bool ignores_case;          /* in the names of files, on the usual kind of disk */
    bool escapes_words;         /* with backslashes and single quotes, as a POSIX shell does */

    const char *temporary_variable; /* names the folder for temporary files */
    const char *usual_temporaries;  /* that folder without the variable */
    const char *home_variable;      /* names the folder that holds `caches` */
    const char *caches;
    const char *usual_programs; /* where to look without a PATH */

    const char *c_compilers[4]; /* the usual one first, and NULL after the last */
    const char *get_c_compiler; /* a command that installs one */
    const char *library_flags;  /* that make it write a shared library */
} Conventions;

extern const Conventions system_conventions;

#ifdef _WIN32
#define SYSTEM_PROGRAM_SUFFIX ".exe"
#else
#define SYSTEM_PROGRAM_SUFFIX ""
#endif

#endif
