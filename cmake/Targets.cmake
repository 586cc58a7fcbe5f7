# wavesim_layer(NAME LAYER...): the library wavesim_NAME, from every source under the current folder.
function(wavesim_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  add_library(wavesim_${name} STATIC ${sources})
  add_library(wavesim::${name} ALIAS wavesim_${name})
  set_target_properties(wavesim_${name} PROPERTIES EXPORT_NAME ${name} LINKER_LANGUAGE CXX)
  target_compile_features(wavesim_${name} PUBLIC cxx_std_20)
  target_include_directories(wavesim_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wavesim>)
  list(TRANSFORM ARGN PREPEND wavesim_)
  target_link_libraries(wavesim_${name} PUBLIC ${ARGN} fmt::fmt nlohmann_json::nlohmann_json)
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
