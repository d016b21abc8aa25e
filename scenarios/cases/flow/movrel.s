; TARGET gfx1030
; The wait guards a register that only M0 selects.
; STRICT
    global_load_dword v6, v0, s[0:1]
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_movrels_b32 v1, v4
    s_endpgm
