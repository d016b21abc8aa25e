; TARGET gfx1200
; With the interlocks off, counted waits take their place.
; STRICT
    s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
    v_mov_b32 v1, 0
    v_mov_b32 v2, 0
    s_wait_alu depctr_va_vdst(1)                                        ; EXPECT needed
    global_store_b32 v0, v1, s[0:1]
    global_store_b32 v0, v2, s[0:1]                                     ; EXPECT hazard error expert-mode
    s_wait_alu depctr_vm_vsrc(1)                                        ; EXPECT needed
    v_mov_b32 v1, 0
    v_mov_b32 v2, 0                                                     ; EXPECT hazard error expert-mode
    s_endpgm
