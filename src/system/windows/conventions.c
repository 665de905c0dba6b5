#include "system/conventions.h"

const Conventions system_conventions = {
    .separators = "/\\",
    .list_separator = ";",
    .has_drives = true,
    .ignores_case = true,
    .temporary_variable = "TEMP",
    .usual_temporaries = ".",
    .home_variable = "LOCALAPPDATA",
    .caches = "",
    .usual_programs = "",
    .c_compilers = {"gcc", "clang", "cc"},
    .get_c_compiler = "pacman -S mingw-w64-ucrt-x86_64-gcc",
    .library_flags = "-shared -static-libgcc",
};
