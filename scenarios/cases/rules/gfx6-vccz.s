; TARGET gfx600
; After the wait, VCC must be written again before a branch on it.
; STRICT
    s_load_dword s4, s[0:1], 0
    s_waitcnt lgkmcnt(0)
    s_cbranch_vccz next                                                 ; EXPECT hazard error smem-vccz
next:
    s_endpgm
