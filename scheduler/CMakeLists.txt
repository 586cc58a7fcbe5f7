wavesim_layer(scheduler models)
