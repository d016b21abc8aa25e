; TARGET gfx942
; A saved MODE whose rounding and denormal fields are changed leaves VSKIP off. The constant 1.5 has bit 28, and is no MODE.
; ORACLE reasoned
    s_mov_b32 s9, 0x3fc00000
    s_getreg_b32 s8, hwreg(HW_REG_MODE)
    s_andn2_b32 s8, s8, 0xf
    s_cbranch_vccz write
    s_bitset1_b32 s8, 4
    s_and_b32 s10, s11, 3
    s_or_b32 s8, s8, s10
write:
    global_load_dword v3, v1, s[6:7]
    s_setreg_b32 hwreg(HW_REG_MODE), s8
    s_nop 3
    global_load_dword v4, v1, s[6:7]
    s_waitcnt vmcnt(1)                                                  ; EXPECT needed
    v_mul_f32 v2, s9, v3
    s_endpgm
