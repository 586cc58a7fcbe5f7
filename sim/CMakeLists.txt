wavesim_layer(sim traces)
