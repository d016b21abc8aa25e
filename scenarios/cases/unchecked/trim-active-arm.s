; TARGET gfx942
; Without the arm, the second wait and the nop are needed.
; STRICT
    global_load_dword v1, v0, s[0:1]
.ifndef FAST
    s_waitcnt vmcnt(0)
.endif
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_add_f32 v1, v1, v1
.ifndef FAST
    v_mov_b32 v3, 0
    v_mov_b32 v4, 0
.endif
    s_nop 1    ; EXPECT kept
    v_mov_b32_dpp v2, v1 row_shr:1
    s_endpgm
