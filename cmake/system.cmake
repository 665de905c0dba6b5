# The binaries of `cmake --install`, and the .deb that `cpack` makes of it all.
install(TARGETS ingot ingot_shared)
if(TARGET ingot_static)
    install(TARGETS ingot_static)
endif()

file(RELATIVE_PATH LIBDIR_TO_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/package/ingot.pc.in ${GENERATED}/ingot.pc @ONLY)
install(FILES ${GENERATED}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(WIN32 OR APPLE)
    return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/package/debian.cmake)
set(CPACK_PACKAGE_CONTACT "The Ingot project" CACHE STRING "The .deb's Maintainer field")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Compiles ONNX, TFLite and Relay models to stand-alone C, firmware, hardware
and CUDA. This package has the command, and the library with its header.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# `run` and `verify` build the code that they generate.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | clang, libc6-dev | libc-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm, verilator, yosys, python3-numpy")
include(CPack)
