find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavesim ${sources})
wavesim_unity(wavesim ${sources})
add_dependencies(wavesim wavesim_includes)
target_link_libraries(wavesim PRIVATE wavesim_viewer CLI11::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_DEFINITIONS WAVESIM_VERSION="${PROJECT_VERSION}")
