find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

wavesim_folder(support)
target_link_libraries(wavesim_support PRIVATE TBB::tbb Boost::filesystem Threads::Threads ${CSV_LIBRARY})
