# The shared and the static library. Both hide every name but those of ingot.h, since ours, such as
# `format` and `fail`, would clash with a client's.
add_library(ingot_shared SHARED)
add_library(Ingot::ingot ALIAS ingot_shared)
set_target_properties(ingot_shared PROPERTIES OUTPUT_NAME ingot SOVERSION 0)
target_include_directories(ingot_shared INTERFACE include)
target_link_libraries(ingot_shared PRIVATE ingot_objects)

if(WIN32)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/ingot.h)
    file(READ include/ingot.h header)
    string(REGEX MATCHALL "ingot_[a-z_0-9]+\\(" functions "${header}")
    list(TRANSFORM functions REPLACE "\\(" "")
    list(REMOVE_DUPLICATES functions)
    list(JOIN functions "\n" lines)
    set(EXPORTS ${GENERATED}/exports.def)
    file(CONFIGURE OUTPUT ${EXPORTS} CONTENT "EXPORTS\n${lines}\n")
    target_sources(ingot_shared PRIVATE ${EXPORTS})
elseif(APPLE)
    set(EXPORTS ${GENERATED}/exports.h)
    file(CONFIGURE OUTPUT ${EXPORTS} CONTENT
         "#pragma GCC visibility push(default)\n#include \"ingot.h\"\n#pragma GCC visibility pop\n")
    set_target_properties(ingot_objects PROPERTIES C_VISIBILITY_PRESET hidden)
    file(GLOB API_SOURCES src/api/*.c)
    set_source_files_properties(${API_SOURCES} PROPERTIES COMPILE_OPTIONS "-include;${EXPORTS}")
else()
    set(EXPORTS ${GENERATED}/exports.map)
    file(CONFIGURE OUTPUT ${EXPORTS} CONTENT "{ global: ingot_*; local: *; };\n")
    target_link_options(ingot_shared PRIVATE LINKER:--version-script=${EXPORTS})
endif()
set_target_properties(ingot_shared PROPERTIES LINK_DEPENDS ${EXPORTS})

# Only ELF's tools can hide the names in an archive, and a wheel has none.
if(WIN32 OR APPLE OR SKBUILD)
    return()
endif()

# An archive's members see each other's names only if all clients do too, so it has one member.
set(MERGED ${GENERATED}/ingot.o)
add_custom_command(
    OUTPUT ${MERGED}
    COMMAND ${CMAKE_LINKER} -r -o ${MERGED} $<TARGET_OBJECTS:ingot_objects>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=ingot_* ${MERGED}
    DEPENDS ingot_objects $<TARGET_OBJECTS:ingot_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(ingot_static STATIC ${MERGED})
set_target_properties(ingot_static PROPERTIES OUTPUT_NAME ingot LINKER_LANGUAGE C)
