cmake_minimum_required(VERSION 3.20)

# pip cannot install system packages. Name all that are missing, before a search fails at the first.
if(SKBUILD AND CMAKE_HOST_SYSTEM_NAME STREQUAL Linux)
    execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup list OUTPUT_VARIABLE missing
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    if(missing)
        message(FATAL_ERROR "Building Ingot needs these Debian packages, or their like:\n"
                            "  sudo apt install${missing}")
    endif()
endif()

project(ingot VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Ahead-of-time compiler for neural networks")

option(INGOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(INGOT_WERROR "Treat warnings as errors" OFF)
set(INGOT_MANUAL_WRITER "" CACHE FILEPATH "For a cross build: this machine's ingot_write_manual")
if(MSVC)
    message(FATAL_ERROR "On Windows, build Ingot with the gcc or clang of MSYS2; see docs/install.md")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Assertions stay on in every build: a crash is better than a wrong answer. Contraction stays off
# so that folded constants are the same on every host.
add_compile_options(-O2 -g -UNDEBUG -ffp-contract=off -Wall -Wextra -Wshadow -Wmissing-prototypes
                    -Wconversion -Wno-sign-conversion $<$<BOOL:${INGOT_WERROR}>:-Werror>)
# Whole-number constants are enums here, and newer clangs warn where one meets a float.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)
add_compile_definitions(_XOPEN_SOURCE=700 INGOT_VERSION_TEXT="${PROJECT_VERSION}")
if(INGOT_SANITIZE)
    add_compile_definitions(INGOT_SANITIZE)
    add_compile_options(-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libprotobuf-c jansson libxxhash)

set(GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED})
file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/src/cli/")
include(cmake/operating_system.cmake)
include(cmake/protobuf.cmake)

# Each source is compiled once, for both libraries, the command and the unit tests.
add_library(ingot_objects OBJECT ${LIBRARY_SOURCES})
target_include_directories(ingot_objects PUBLIC include PRIVATE src runtime)
target_include_directories(ingot_objects SYSTEM PRIVATE ${GENERATED})
target_link_libraries(ingot_objects PUBLIC PkgConfig::LIBRARIES m ${SYSTEM_LIBRARIES})
include(cmake/runtime.cmake)
include(cmake/libraries.cmake)

# The command uses the compiler only through include/, like any other client of the library.
file(GLOB COMMAND_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER COMMAND_SOURCES EXCLUDE REGEX "/main\\.c$")
add_library(ingot_commands OBJECT ${COMMAND_SOURCES})
target_include_directories(ingot_commands PUBLIC src)
target_link_libraries(ingot_commands PUBLIC ingot_objects)
add_executable(ingot src/cli/main.c)
add_executable(Ingot::command ALIAS ingot)
target_link_libraries(ingot PRIVATE ingot_commands ingot_objects)

include(cmake/checks.cmake)
include(cmake/install.cmake)
if(SKBUILD)
    include(cmake/wheel.cmake)
else()
    include(cmake/system.cmake)
endif()
