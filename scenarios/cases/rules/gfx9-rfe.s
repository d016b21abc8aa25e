; TARGET gfx900
; Both forms of the return from a trap handler.
; STRICT
    s_cbranch_scc1 restore
    s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0
    s_rfe_b64 s[2:3]                                                    ; EXPECT hazard error setreg-rfe
restore:
    s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0
    s_rfe_restore_b64 s[2:3], s4                                        ; EXPECT hazard error setreg-rfe
