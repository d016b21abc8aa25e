; TARGET gfx900
; What is pending at one call of a subroutine does not leak to the other's return.
; STRICT
    s_call_b64 s[30:31], helper
    v_mov_b32 v2, v1
    global_load_dword v1, v0, s[0:1]
    s_call_b64 s[30:31], helper
    v_mov_b32 v3, v1                                                    ; EXPECT missing-wait error
    s_endpgm
helper:
    v_mov_b32 v9, 0
    s_setpc_b64 s[30:31]
