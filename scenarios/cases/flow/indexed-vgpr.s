; TARGET gfx900
; With indexing on, v4 stands for any register from v4 up.
; STRICT
    global_load_dword v6, v0, s[0:1]
    s_set_gpr_idx_on s4, gpr_idx(SRC0)
    v_mov_b32 v1, v4                                                    ; EXPECT missing-wait warning indexed-register
    s_set_gpr_idx_off
    global_load_dword v6, v0, s[0:1]
    v_mov_b32 v1, v4
    s_endpgm
