; TARGET gfx900
; Code that only a call with an unknown target could reach is not passed over in silence.
; STRICT
    s_load_dwordx2 s[4:5], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    s_swappc_b64 s[30:31], s[4:5]
    s_endpgm
    ds_read_b32 v1, v0                                                  ; EXPECT incomplete
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    s_setpc_b64 s[30:31]
