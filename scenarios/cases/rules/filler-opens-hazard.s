; TARGET gfx1100 wave64
; STRICT
; The move's own write takes part in a hazard around the loop. No witness can show that without the move.
again:
    s_mov_b64 exec, -1
    v_mov_b32 v3, v3                                                    ; EXPECT kept
    v_permlane16_b32 v6, v3, s7, 0                                      ; EXPECT hazard error partial-forward
    s_waitcnt_depctr depctr_va_vcc(0)
    v_add_co_ci_u32 v1, vcc, v0, v4, vcc
    s_cbranch_scc1 again
    s_endpgm
