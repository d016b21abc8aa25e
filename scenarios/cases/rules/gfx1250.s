; TARGET gfx1250
; One consumer of each rule that no other case has.
; STRICT
    s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 1), 0                 ; EXPECT hazard error setreg-mode
    v_nop                                                               ; EXPECT needed
    v_nop                                                               ; EXPECT needed
    s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 1), 1
    v_rcp_f32 v1, v0
    v_mov_b32 v0, 0                                                     ; EXPECT hazard warning trans-coexec
    v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]
    .rept 4
    v_nop
    .endr
    v_wmma_f32_16x16x32_f16 v[24:31], v[16:23], v[8:15], v[24:31]       ; EXPECT hazard error wmma-coexec-wmma
    s_getreg_b32 s4, hwreg(HW_REG_WAVE_STATUS)                          ; EXPECT hazard error getreg-idle
    s_wait_alu 0                                                        ; EXPECT needed
    s_getreg_b32 s4, hwreg(HW_REG_WAVE_STATUS)
    s_wait_alu depctr_vm_vsrc(0)
    ds_atomic_async_barrier_arrive_b64 v2
    s_endpgm                                                            ; EXPECT hazard error async-arrive
