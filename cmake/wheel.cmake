# The binaries of the Python wheel. They find the libraries that it carries by relative paths. The
# path from the module's folder to the environment's differs between systems, so each has a copy.
set(MODULE_FOLDER ${SKBUILD_PLATLIB_DIR}/ingot)
set_target_properties(ingot PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/ingot")
set_target_properties(ingot_shared PROPERTIES INSTALL_RPATH "$ORIGIN/ingot;$ORIGIN")
set_target_properties(ingot ingot_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET ingot ingot_shared APPEND PROPERTY LINK_OPTIONS -s)

install(TARGETS ingot DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(TARGETS ingot_shared LIBRARY NAMELINK_SKIP)
install(FILES $<TARGET_FILE:ingot_shared> DESTINATION ${MODULE_FOLDER} RENAME libingot.so)

foreach(library ${LIBRARIES_LINK_LIBRARIES})
    file(REAL_PATH ${library} file)
    string(REGEX MATCH "([^/]+)\\.so\\.[0-9]+" soname ${file})
    install(FILES ${file} DESTINATION ${MODULE_FOLDER} RENAME ${soname})
    install(FILES ${file} DESTINATION lib/ingot RENAME ${soname})

    set(notice /usr/share/doc/${CMAKE_MATCH_1}-dev/copyright)
    if(EXISTS ${notice})
        install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${CMAKE_MATCH_1})
    else()
        message(WARNING "${notice} is missing. Add the licence of ${soname} to share this wheel.")
    endif()
endforeach()
