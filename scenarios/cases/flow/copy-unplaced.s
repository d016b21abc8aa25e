; TARGET gfx950
; Nothing shows where the copy goes.
; STRICT
    s_mov_b32 m0, s4
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    ds_read_b32 v2, v3                                                  ; EXPECT missing-wait warning lds-copy-unplaced
    s_endpgm
