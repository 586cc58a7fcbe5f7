wavesim_folder(isa support)
wavesim_embed(wavesim_isa wavesim::isa::hip_shims loader/shims/compatibility.hip loader/shims/indices.hip loader/shims/runtime.hip)

find_library(ELF_LIBRARY elf REQUIRED)
target_link_libraries(wavesim_isa PRIVATE ${ELF_LIBRARY})
