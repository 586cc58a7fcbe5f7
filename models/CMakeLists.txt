wavesim_folder(models isa)

file(GLOB device_files CONFIGURE_DEPENDS core/*.json devices/*.json)
wavesim_embed(wavesim_models wavesim::models::device_files ${device_files})
