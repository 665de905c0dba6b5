# libingot.so and libingot.a. Both hide every name but ingot_*, since ours, such as `format` and
# `fail`, would clash with a client's.
set(EXPORTS ${GENERATED}/exports.map)
file(CONFIGURE OUTPUT ${EXPORTS} CONTENT "{ global: ingot_*; local: *; };\n")
add_library(ingot_shared SHARED)
add_library(Ingot::ingot ALIAS ingot_shared)
set_target_properties(ingot_shared PROPERTIES OUTPUT_NAME ingot SOVERSION 0 LINK_DEPENDS ${EXPORTS})
target_include_directories(ingot_shared INTERFACE include)
target_link_libraries(ingot_shared PRIVATE ingot_objects)
target_link_options(ingot_shared PRIVATE LINKER:--version-script=${EXPORTS})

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
