; TARGET gfx942
; With --defsym LOADS=1 the wait is needed.
; STRICT
.ifndef LOADS
.set LOADS, 0
.endif
.rept LOADS
    global_load_dword v1, v0, s[0:1]
.endr
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
