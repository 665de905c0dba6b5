# The man page and shell completion are made from the tables of commands and options, by a program
# that runs during the build and is not installed.
if(INGOT_MANUAL_WRITER)
    set(writer ${INGOT_MANUAL_WRITER})
else()
    set(writer ingot_write_manual)
    file(GLOB MANUAL_SOURCES CONFIGURE_DEPENDS src/cli/manual/*.c)
    add_executable(ingot_write_manual ${MANUAL_SOURCES})
    target_include_directories(ingot_write_manual PRIVATE src/cli)
    target_link_libraries(ingot_write_manual PRIVATE ingot_commands ingot_objects)
endif()

function(add_manual form name folder)
    add_custom_command(
        OUTPUT ${GENERATED}/${name}
        COMMAND ${writer} ${form} > ${GENERATED}/${name}
        DEPENDS ${writer}
        VERBATIM)
    target_sources(ingot_manual PRIVATE ${GENERATED}/${name})
    install(FILES ${GENERATED}/${name} DESTINATION ${folder})
endfunction()

add_custom_target(ingot_manual ALL)
add_manual(man ingot.1 ${CMAKE_INSTALL_MANDIR}/man1)
add_manual(bash ingot.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
add_manual(zsh _ingot ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
add_manual(fish ingot.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
