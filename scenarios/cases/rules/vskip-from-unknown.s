; TARGET gfx942
; Nothing shows that bit 28 of s8 is clear, so a write of the whole of MODE may turn VSKIP on.
; ORACLE reasoned
    global_load_dword v3, v1, s[6:7]
    s_setreg_b32 hwreg(HW_REG_MODE), s8
    s_nop 3
    global_load_dword v4, v1, s[6:7]
    s_setvskip 0, 0
    s_nop 3
    s_waitcnt vmcnt(1)
    v_mov_b32 v2, v3                                                    ; EXPECT missing-wait error read-before-load
    s_endpgm
