# `cmake --install` and the Debian packages: the program, the library with its CMake package, and the manual.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wavesim)
get_property(folders GLOBAL PROPERTY WAVESIM_FOLDERS)
list(TRANSFORM folders PREPEND wavesim_ OUTPUT_VARIABLE libraries)
list(TRANSFORM libraries REPLACE / _)

install(TARGETS wavesim)
install(TARGETS ${libraries} EXPORT wavesim)
install(EXPORT wavesim NAMESPACE wavesim:: FILE wavesimTargets.cmake DESTINATION ${package_folder})
foreach(folder IN LISTS folders)
  install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/wavesim/${folder} FILES_MATCHING PATTERN *.h
          REGEX "/(web|bundle|devices|core|shims|node_modules)$" EXCLUDE)
endforeach()
write_basic_package_version_file(wavesimConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/wavesimConfig.cmake ${PROJECT_BINARY_DIR}/wavesimConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Wavesim authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The MPI module is a package of its own, so that the program does not bring all of MPI with it.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "wavesim (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets wavesim tune share out a table under mpirun.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME wavesim)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS "llvm-22, clang-22, clang-tools-22, lld-22, libamdhip64-dev, rocm-device-libs")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS
    "libboost-filesystem-dev, libcsv-dev, libelf-dev, libfmt-dev, libsimdjson-dev, libtbb-dev, nlohmann-json3-dev, zlib1g-dev")
include(CPack)
