; TARGET gfx942
; With the arm, a path goes round the first wait.
; STRICT
    global_load_dword v1, v0, s[0:1]
.ifdef SHORT
    s_cbranch_scc0 late
.endif
    s_waitcnt vmcnt(0)
.rept 32
    v_mov_b32 v3, 0
.endr
late:
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
