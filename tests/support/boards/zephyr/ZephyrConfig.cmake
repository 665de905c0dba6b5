# A stand-in for Zephyr, which no package provides. It adds a module and gives it the commands that
# Zephyr documents, and links the application for QEMU's mps2-an386. The test runs Kconfig.
enable_language(C)
add_library(zephyr_interface INTERFACE)
target_compile_options(zephyr_interface INTERFACE -std=c99 -Os -Wall -Wextra -Wdouble-promotion -Werror)
target_include_directories(zephyr_interface INTERFACE ${CMAKE_CURRENT_LIST_DIR} ${BOARD_FOLDER})
add_executable(app ${BOARD_FOLDER}/board.c)
target_link_libraries(app PRIVATE zephyr_interface m)
target_link_options(app PRIVATE -nostartfiles -T${BOARD_FOLDER}/board.ld --specs=nosys.specs)
set_target_properties(app PROPERTIES OUTPUT_NAME firmware)

function(zephyr_include_directories)
    target_include_directories(zephyr_interface INTERFACE ${ARGV})
endfunction()

macro(zephyr_library_named name)
    set(ZEPHYR_CURRENT_LIBRARY ${name})
    add_library(${name} STATIC)
    target_link_libraries(${name} PUBLIC zephyr_interface)
    target_link_libraries(app PRIVATE ${name})
endmacro()

foreach(kind sources include_directories compile_options)
    cmake_language(EVAL CODE "
        function(zephyr_library_${kind})
            target_${kind}(\${ZEPHYR_CURRENT_LIBRARY} PRIVATE \${ARGV})
        endfunction()")
endforeach()

add_subdirectory(${EXTRA_ZEPHYR_MODULES}/zephyr module)
