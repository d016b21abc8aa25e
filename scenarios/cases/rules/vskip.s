; TARGET gfx942
; An instruction that VSKIP skips is not counted, so a wait can't count on it. Its own result is pending all the same.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_setvskip s20, 4
    global_store_dword v0, v2, s[2:3]
    s_setvskip 0, 0
    s_waitcnt vmcnt(1)
    v_mov_b32 v3, v1                                                    ; EXPECT missing-wait error read-before-load
    s_setvskip s20, 5
    global_load_dword v4, v0, s[0:1]
    s_setvskip 0, 0
    global_load_dword v5, v0, s[0:1]
    s_waitcnt vmcnt(1)                                                  ; EXPECT needed
    v_mov_b32 v3, v4
    s_endpgm
