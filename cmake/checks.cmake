# The demo and the unit tests. Neither is in the default build; the target `checks` has both.
set(DIGITS_MODEL ${PROJECT_SOURCE_DIR}/examples/digits/int8/model.tflite)
set(DIGITS ${PROJECT_BINARY_DIR}/digits)
add_custom_command(
    OUTPUT ${DIGITS}/digits.c ${DIGITS}/digits.h
    COMMAND ingot compile ${DIGITS_MODEL} --name digits --target c -o ${DIGITS}
    DEPENDS ingot ${DIGITS_MODEL}
    COMMENT "ingot compile examples/digits/int8/model.tflite --name digits --target c"
    VERBATIM)
add_executable(digits_demo EXCLUDE_FROM_ALL examples/digits/classify.c ${DIGITS}/digits.c)
target_include_directories(digits_demo SYSTEM PRIVATE ${DIGITS})
set_source_files_properties(${DIGITS}/digits.c PROPERTIES COMPILE_OPTIONS
                            "-fno-strict-aliasing;-Wno-conversion;-Wno-shadow")

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
    enable_testing()
    add_custom_target(checks DEPENDS digits_demo)
    file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/test_*.c)
    foreach(source ${UNIT_TESTS})
        cmake_path(GET source STEM name)
        add_executable(${name} EXCLUDE_FROM_ALL ${source})
        target_include_directories(${name} PRIVATE src runtime)
        target_link_libraries(${name} PRIVATE ingot_objects PkgConfig::CMOCKA)
        add_dependencies(checks ${name})
        add_test(NAME ${name} COMMAND ${name})
    endforeach()
    # The harness times its input with a POSIX signal.
    if(NOT WIN32)
        include(tests/fuzz/fuzz.cmake)
    endif()
endif()
