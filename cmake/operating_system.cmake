# Chooses the folder of src/system that is built, and what each operating system needs for it.
if(WIN32)
    list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/src/system/posix/")
    # Microsoft's own printf writes other digits and exponents. 0x0A00 is Windows 10.
    add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
    # MinGW's isnan and its like draw this warning for every double.
    add_compile_options(-Wno-float-conversion)
    set(SYSTEM_DEFINITIONS _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN)
    set(SYSTEM_LIBRARIES advapi32 shell32)
    add_link_options($<$<C_COMPILER_ID:GNU>:-static-libgcc>)
    # The bounds on recursion are set for Linux's 8 MiB of stack.
    string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--stack,8388608")
else()
    list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/src/system/windows/")
    # Only this folder sees what the C library has beyond POSIX.
    set(SYSTEM_DEFINITIONS _GNU_SOURCE _DARWIN_C_SOURCE)
    set(SYSTEM_LIBRARIES ${CMAKE_DL_LIBS} pthread)
endif()

file(GLOB_RECURSE SYSTEM_SOURCES src/system/*.c)
set_source_files_properties(${SYSTEM_SOURCES} PROPERTIES COMPILE_DEFINITIONS "${SYSTEM_DEFINITIONS}")
