wavesim_folder(traces models)
find_package(simdjson REQUIRED)
target_link_libraries(wavesim_traces PRIVATE simdjson::simdjson Boost::headers)
