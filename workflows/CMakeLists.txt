wavesim_folder(workflows kernels sim/gpu sim/check)
target_link_libraries(wavesim_workflows PRIVATE ${CMAKE_DL_LIBS})

# Ceres's small solver is all headers, so the program starts without loading the rest of Ceres.
find_package(Eigen3 REQUIRED NO_MODULE)
find_path(CERES_HEADERS ceres/tiny_solver.h REQUIRED)
target_include_directories(wavesim_workflows SYSTEM PRIVATE ${CERES_HEADERS} ${EIGEN3_INCLUDE_DIRS})
wavesim_cold(wavesim_workflows)
