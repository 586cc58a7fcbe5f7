wavesim_folder(traces models)
find_package(simdjson REQUIRED)
target_link_libraries(wavesim_traces PRIVATE simdjson::simdjson Boost::headers)
set_source_files_properties(trace_reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # simdjson takes seconds to compile.
