; TARGET gfx803
; ACO guards the data of an image store with a small descriptor.
; STRICT
    image_store v[4:7], v0, s[0:7] dmask:0xf unorm r128
    v_mov_b32 v4, 0                                                     ; EXPECT hazard warning store-data-overwrite
    s_endpgm
