cmake_minimum_required(VERSION 3.25)
project(wavesim VERSION 0.1.0 DESCRIPTION "Cycle-level simulator and scheduler for AMD CDNA kernels" LANGUAGES CXX)

option(WAVESIM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
set(WAVESIM_UNITY ON CACHE STRING "Compile a folder's sources together: a few at a time (ON), all at once (WHOLE), or not (OFF)")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wextra-semi -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)  # In a unity build, GCC takes every source for a header.
  add_compile_options(--param=ggc-min-heapsize=1000000)  # Below 1 GB, collecting GCC's garbage only takes time.
  if(CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    add_compile_options(-Wno-restrict)  # GCC bug 105329: false alarms inside std::string
  endif()
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wno-deprecated-declarations)  # libstdc++ 12's stable_sort calls what it deprecates
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED COMPONENTS filesystem)

wavesim_precompile(wavesim_standard_headers)

# A folder uses only those before it.
foreach(folder IN ITEMS support isa models traces sim scheduler kernels workflows viewer cli mpi)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)

if(WAVESIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
