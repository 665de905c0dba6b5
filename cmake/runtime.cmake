# The files under runtime/ are pasted into generated code, so they ship inside the library.
file(GLOB_RECURSE RUNTIME_FILES CONFIGURE_DEPENDS runtime/*.[ch] runtime/*.py runtime/*.sv runtime/*.cpp runtime/*.futil
     runtime/page/* runtime/package/* runtime/wasm/*)
add_custom_command(
    OUTPUT ${GENERATED}/runtime_files.inc
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/runtime
            -DOUTPUT=${GENERATED}/runtime_files.inc -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${RUNTIME_FILES} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    VERBATIM)
target_sources(ingot_objects PRIVATE ${GENERATED}/runtime_files.inc)
