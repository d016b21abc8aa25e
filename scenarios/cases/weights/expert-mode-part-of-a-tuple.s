; TARGET gfx1250
; A later VALU takes over one register of a pair, and the wait after it is too weak only for the other.
    s_setreg_imm32_b32 hwreg(26, 0, 2), 2
    v_add_f64 v[2:3], v[4:5], v[6:7]
    v_mov_b32 v2, 0
    v_mov_b32 v8, 0
    s_wait_alu depctr_va_vdst(1)
    ds_store_b32 v0, v2
    ds_store_b32 v0, v3 ; EXPECT hazard
    s_endpgm
