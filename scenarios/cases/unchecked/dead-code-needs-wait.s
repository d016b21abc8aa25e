; TARGET gfx942
; Only the path from the skipped code needs the wait.
; STRICT
    s_branch rest
    global_load_dword v1, v0, s[0:1]
rest:
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
