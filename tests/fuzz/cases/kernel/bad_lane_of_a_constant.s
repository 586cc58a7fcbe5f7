v_readfirstlane_b32 s0, 60
v_mov_b32 v1, s0
ds_read_b32 v2, v1
s_endpgm
