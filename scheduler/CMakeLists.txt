wavesim_folder(scheduler models)
