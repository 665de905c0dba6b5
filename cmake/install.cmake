# What every installation has; system.cmake or wheel.cmake adds the binaries. Files find each other
# by relative paths, so an installed tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(WIN32)
    set(LIBRARY_FILE libingot.dll)
elseif(APPLE)
    set(LIBRARY_FILE libingot.0.dylib)
else()
    set(LIBRARY_FILE libingot.so.0)
endif()

# Under share/, where a project that is built for another processor looks too.
set(PACKAGE_FOLDER ${CMAKE_INSTALL_DATADIR}/cmake/Ingot)
configure_package_config_file(
    cmake/package/IngotConfig.cmake.in ${GENERATED}/IngotConfig.cmake
    INSTALL_DESTINATION ${PACKAGE_FOLDER}
    PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR
    NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${GENERATED}/IngotConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${GENERATED}/IngotConfig.cmake ${GENERATED}/IngotConfigVersion.cmake
              cmake/IngotModel.cmake
        DESTINATION ${PACKAGE_FOLDER})

install(FILES include/ingot.h TYPE INCLUDE)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR OR INGOT_MANUAL_WRITER)
    include(cmake/manual.cmake)
endif()
