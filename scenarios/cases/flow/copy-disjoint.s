; TARGET gfx950
; No work-item's address reaches the copy.
; STRICT
    v_lshlrev_b32 v1, 2, v0
    s_movk_i32 m0, 0x1000
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    ds_read_b32 v2, v1
    s_endpgm
