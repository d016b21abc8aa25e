; TARGET gfx1200
; Unknown code may have read any SGPR, and may read any that is pending.
; STRICT
    s_swappc_b64 s[30:31], s[4:5]
    s_mov_b32 s6, 0
    s_wait_alu depctr_sa_sdst(0)                                        ; EXPECT needed
    s_mov_b32 s7, s6
    s_swappc_b64 s[30:31], s[4:5]                                       ; EXPECT hazard error sgpr-read
    s_endpgm
