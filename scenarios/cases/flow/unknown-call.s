; TARGET gfx1030
; Unknown code drains loads by convention, but may leave stores in flight.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_swappc_b64 s[30:31], s[4:5]
    s_waitcnt vmcnt(0)                                                  ; EXPECT redundant
    v_mov_b32 v2, v1
    s_waitcnt_vscnt null, 0                                             ; EXPECT ordering
    global_store_dword v0, v2, s[0:1]
    s_endpgm
