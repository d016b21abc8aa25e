; TARGET gfx900
; The data looks like the start of an 8-byte instruction, which would swallow the wait.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_branch over
    .long 0xd1ff0000
over:
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_mov_b32 v2, v1
    s_endpgm
