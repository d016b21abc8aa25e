; TARGET gfx1250
; A prefetch's address may change. Only LLVM 22 holds that WMMAs overtake a plain VALU. A later writer stands for an earlier.
; STRICT
    s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
    global_prefetch_b8 v38, s[64:65]
    v_add_nc_u32 v38, 64, v38
    v_wmma_f32_16x16x32_f16 v[0:7], v[60:67], v[44:51], v[0:7]
    s_wait_alu depctr_va_vdst(1)
    ds_load_b32 v70, v38                                                ; EXPECT hazard warning expert-mode
    s_wait_alu depctr_va_vdst(0)
    v_exp_f32 v72, v74
    v_mov_b32 v75, 0
    v_mov_b32 v72, 0
    v_mov_b32 v76, 0
    s_wait_alu depctr_va_vdst(1)                                        ; EXPECT needed
    ds_load_b32 v73, v72
    s_endpgm
