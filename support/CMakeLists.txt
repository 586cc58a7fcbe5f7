find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

wavesim_folder(support)
target_link_libraries(wavesim_support PRIVATE TBB::tbb Boost::filesystem Threads::Threads ${CSV_LIBRARY})
# Each of these spends seconds on a library's templates, which an edit of its neighbours should not wait for.
set_source_files_properties(process.cpp regex.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
