; TARGET gfx942
; The arm that is switched off reads the result. After the next drain it has no say.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_waitcnt vmcnt(0)    ; EXPECT kept
.if 0
    v_mov_b32 v2, v1
.endif
    s_waitcnt vmcnt(0)    ; EXPECT kept
.rept 32
    v_mov_b32 v3, 0
.endr
    s_waitcnt vmcnt(0)    ; EXPECT redundant
    s_endpgm
