; TARGET gfx1200
; A combined wait with one idle half becomes a plain one.
; STRICT
    global_load_b32 v1, v0, s[0:1]
    s_wait_loadcnt_dscnt 0                                              ; EXPECT too-strong s_wait_loadcnt 0x0
    v_add_nc_u32 v2, s4, v1
    s_mov_b32 s4, 0
    s_wait_alu depctr_sa_sdst(0) depctr_va_vdst(0)                      ; EXPECT too-strong s_wait_alu depctr_sa_sdst(0)
    v_mov_b32 v3, s4
    s_wait_alu depctr_hold_cnt(0)                                       ; EXPECT kept
    s_wait_idle                                                         ; EXPECT kept
    s_endpgm
