; TARGET gfx942
; With --defsym SOURCE=1 the wait is needed.
; STRICT
.ifndef SOURCE
.set SOURCE, 3
.endif
.set READ, SOURCE
    global_load_dword v1, v0, s[0:1]
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_mov_b32 v2, v[READ]
    s_endpgm
