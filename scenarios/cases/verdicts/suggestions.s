; TARGET gfx942
; Each suggestion is the weakest safe form.
; STRICT
    global_load_dword v1, v0, s[0:1]
    global_load_dword v2, v0, s[0:1] offset:4
    global_load_dword v3, v0, s[0:1] offset:8
    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)                             ; EXPECT too-strong s_waitcnt vmcnt(2)
    v_readfirstlane_b32 s4, v1
    s_nop 7                                                             ; EXPECT too-strong s_nop 1
    v_mov_b32 v4, s4
    s_endpgm
