; TARGET gfx1250
; Once a load into a store's source is complete, the store has been translated.
; STRICT
    global_store_b64 v2, v[0:1], s[10:11]
    global_load_b32 v0, v2, s[4:5]
    s_wait_loadcnt 0                                                    ; EXPECT needed
    v_cvt_f32_i32 v0, v0
    s_endpgm
