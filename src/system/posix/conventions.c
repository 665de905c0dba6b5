#include "system/conventions.h"

const Conventions system_conventions = {
    .separators = "/",
    .list_separator = ":",
    .escapes_words = true,
    .temporary_variable = "TMPDIR",
    .usual_temporaries = "/tmp",
    .home_variable = "HOME",
    .usual_programs = "/usr/bin:/bin",
    .c_compilers = {"cc"},
#ifdef __APPLE__
    .ignores_case = true,
    .caches = "Library/Caches",
    .get_c_compiler = "xcode-select --install",
    .library_flags = "-shared -fvisibility=hidden",
#else
    .caches = ".cache",
    .get_c_compiler = "apt install gcc",
    /* -Bsymbolic keeps the program's own symbols, and other models', out of this one. */
    .library_flags = "-shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic",
#endif
};
