; TARGET gfx900
; The counter's stall would complete the first read too, but that is not relied on in advice.
; STRICT
    ds_read_b32 v1, v0
    .rept 15
    ds_write_b32 v0, v0
    .endr
    s_waitcnt lgkmcnt(14)                                               ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
