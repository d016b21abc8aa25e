; TARGET gfx950
; The wait lands the first of two copies. It must stay, although a like copy is in flight anyway.
; STRICT
    s_mov_b32 m0, s4
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    global_load_lds_dword v1, s[2:3]
    global_load_lds_dword v1, s[6:7]
    s_waitcnt vmcnt(2)                                                  ; EXPECT ordering
    ds_read_b32 v2, v3
    s_waitcnt vmcnt(1)                                                  ; EXPECT ordering
    ds_read_b32 v4, v3
    s_endpgm
