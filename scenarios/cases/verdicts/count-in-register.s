; TARGET gfx1030
; A threshold in a register proves nothing, and is not judged.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_waitcnt_vmcnt s4, 0                                               ; EXPECT kept
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    s_endpgm
