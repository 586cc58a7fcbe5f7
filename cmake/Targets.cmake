# wavesim_folder(FOLDER USED...): the library of the sources under FOLDER, such as wavesim_sim_cu for sim/cu. They may
# include the headers of the folders USED and of whatever those use, and the build fails if they include others.
function(wavesim_folder folder)
  string(REPLACE / _ name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp ${PROJECT_SOURCE_DIR}/${folder}/*.h)
  list(FILTER sources EXCLUDE REGEX /node_modules/)
  add_library(wavesim_${name} STATIC ${sources})
  add_library(wavesim::${name} ALIAS wavesim_${name})
  set_property(GLOBAL APPEND PROPERTY WAVESIM_FOLDERS ${folder})
  target_compile_features(wavesim_${name} PUBLIC cxx_std_20)
  target_include_directories(wavesim_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wavesim>)
  target_link_libraries(wavesim_${name} PUBLIC fmt::fmt nlohmann_json::nlohmann_json)

  set(allowed ${folder})
  foreach(used IN LISTS ARGN)
    string(REPLACE / _ used wavesim_${used})
    target_link_libraries(wavesim_${name} PUBLIC ${used})
    get_target_property(inherited ${used} WAVESIM_ALLOWED)
    list(APPEND allowed ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(wavesim_${name} PROPERTIES EXPORT_NAME ${name} WAVESIM_ALLOWED "${allowed}")

  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}.includes)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${sources}" "-DALLOWED=${allowed}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${sources} ${script}
    COMMENT "Checking what ${folder} includes"
    VERBATIM)
  add_custom_target(wavesim_${name}_includes DEPENDS ${stamp})
  add_dependencies(wavesim_includes wavesim_${name}_includes)
  wavesim_unity(wavesim_${name} ${sources})
  target_precompile_headers(wavesim_${name} REUSE_FROM wavesim_standard_headers)
endfunction()
add_custom_target(wavesim_includes ALL)

# wavesim_precompile(TARGET HEADER...): precompiles the library headers that most sources include, and any others given.
function(wavesim_precompile target)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(
    ${target} PRIVATE <fmt/core.h> <algorithm> <array> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex>
    <numeric> <optional> <ranges> <set> <span> <string> <unordered_map> <variant> <vector> ${ARGN})
endfunction()

# wavesim_unity(TARGET SOURCE...): compiles the sources of a folder a few at a time, so that they share the work on their
# headers while an edit still rebuilds little. Names that are private to a file must therefore differ within a folder.
function(wavesim_unity target)
  if(NOT WAVESIM_UNITY)
    return()
  endif()
  set(most_bytes 64000)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  list(FILTER ARGN INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} folder)
    file(SIZE ${source} bytes)
    math(EXPR group "(0${${folder}_bytes}) / ${most_bytes}")
    math(EXPR ${folder}_bytes "0${${folder}_bytes} + ${bytes}")
    if(WAVESIM_UNITY STREQUAL "WHOLE")
      set(group 0)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${group})
  endforeach()
endfunction()

# wavesim_embed(TARGET FUNCTION FILE...): defines `std::span<const wavesim::EmbeddedFile> FUNCTION()`.
function(wavesim_embed target function)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${ARGN}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${ARGN} ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# wavesim_cold(TARGET): says that little of a run's time is spent in the target, so that it can compile faster.
function(wavesim_cold target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()
