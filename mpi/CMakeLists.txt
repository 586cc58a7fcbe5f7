# Optional: lets `mpirun wavesim tune` share out a table. The program finds the module under modules/ in the
# build tree, and in its own library folder once installed.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  return()
endif()

add_library(wavesim_mpi MODULE cluster.cpp)
target_include_directories(wavesim_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wavesim_mpi PRIVATE MPI::MPI_CXX)
set_target_properties(wavesim_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
add_dependencies(wavesim wavesim_mpi)
set_target_properties(wavesim PROPERTIES BUILD_RPATH "$ORIGIN/modules" INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}/wavesim")
install(TARGETS wavesim_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/wavesim COMPONENT mpi)
