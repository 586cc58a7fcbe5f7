find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavesim_bench ${sources})
target_link_libraries(wavesim_bench PRIVATE wavesim_workflows benchmark::benchmark_main)

add_executable(schedule_suite schedules/suite.cpp)
target_link_libraries(schedule_suite PRIVATE wavesim_workflows)

add_executable(check_mutants mutants/mutants.cpp)
target_link_libraries(check_mutants PRIVATE wavesim_workflows)
