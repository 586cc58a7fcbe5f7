wavesim_layer(isa support)
wavesim_embed(wavesim_isa wavesim::isa::hip_shims shims/compatibility.hip shims/indices.hip shims/runtime.hip)

find_library(ELF_LIBRARY elf REQUIRED)
target_link_libraries(wavesim_isa PRIVATE ${ELF_LIBRARY})
