; TARGET gfx1250
; No compiler waits for xcnt before it overwrites the source of an asynchronous copy, but such a wait stays.
; STRICT
    v_lshlrev_b32 v7, 2, v0
    global_load_async_to_lds_b32 v7, v[8:9], off
    v_mov_b32 v8, 0
    global_load_async_to_lds_b32 v7, v[8:9], off offset:4096
    s_wait_xcnt 0                                                       ; EXPECT kept
    v_mov_b32 v8, 1
    s_endpgm
