# The binaries of the Python wheel. They find the libraries that it carries by relative paths. The
# path from the module's folder to the environment's differs between systems, so each has a copy.
if(WIN32)
    message(FATAL_ERROR "pip cannot build Ingot on Windows; docs/install.md tells what to do there")
endif()
set(MODULE_FOLDER ${SKBUILD_PLATLIB_DIR}/ingot)
install(TARGETS ingot DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(TARGETS ingot_shared LIBRARY NAMELINK_SKIP)
install(FILES $<TARGET_FILE:ingot_shared> DESTINATION ${MODULE_FOLDER}
        RENAME libingot${CMAKE_SHARED_LIBRARY_SUFFIX})
# Homebrew's libraries are found by their absolute paths.
if(APPLE)
    return()
endif()

set_property(TARGET ingot ingot_shared APPEND PROPERTY LINK_OPTIONS -s)
foreach(library ${LIBRARIES_LINK_LIBRARIES})
    file(REAL_PATH ${library} file)
    if(file MATCHES "([^/]+)\\.so\\.[0-9]+")
        install(FILES ${file} DESTINATION ${MODULE_FOLDER} RENAME ${CMAKE_MATCH_0})
        install(FILES ${file} DESTINATION lib/ingot RENAME ${CMAKE_MATCH_0})
        set_target_properties(ingot PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/ingot")
        set_target_properties(ingot_shared PROPERTIES INSTALL_RPATH "$ORIGIN/ingot;$ORIGIN")
        set_target_properties(ingot ingot_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    endif()

    cmake_path(GET library STEM name)
    set(notice ${LIBRARIES_jansson_PREFIX}/share/doc/${name}-dev/copyright)
    if(EXISTS ${notice})
        install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${name})
    else()
        message(WARNING "${notice} is missing. Add the licence of ${name} to share this wheel.")
    endif()
endforeach()
