; TARGET gfx950 workgroup=64
; The first wait lands the first of three copies. It must stay, although like copies are in flight anyway.
; STRICT
    v_lshlrev_b32 v3, 2, v0
    s_mov_b32 m0, 0
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    global_load_lds_dword v1, s[2:3] offset:256
    global_load_lds_dword v1, s[6:7] offset:512
    s_waitcnt vmcnt(2)                                                  ; EXPECT needed
    ds_read_b32 v2, v3
    s_waitcnt vmcnt(1)                                                  ; EXPECT needed
    ds_read_b32 v4, v3 offset:256
    s_endpgm
