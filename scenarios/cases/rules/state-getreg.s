; TARGET gfx1200
; STRICT
    s_setprio 1
    s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATE_PRIV)                      ; EXPECT hazard error state-getreg
    s_setprio 0
    s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)
    s_endpgm
