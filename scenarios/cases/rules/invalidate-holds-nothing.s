; TARGET gfx1250
; A cache operation has no address to translate. No compiler waits for xcnt before EXEC changes, or counts on it.
; STRICT
    global_inv scope:SCOPE_DEV
    v_cmpx_eq_u32 0, v0
    global_store_b32 v[0:1], v2, off
    global_wb scope:SCOPE_DEV
    s_wait_xcnt 1
    v_mov_b32 v2, 0                                                     ; EXPECT missing-wait error source-overwritten
    s_endpgm
