; TARGET gfx1100 wave64
; STRICT
; The move is judged by what is open without it. Its own write takes part in a hazard around the loop.
outer:
    s_mov_b32 s25, 2
inner:
    s_mov_b64 exec, -1
    v_mov_b32 v3, v3                                                    ; EXPECT needed
    v_permlane16_b32 v6, v3, s7, 0                                      ; EXPECT hazard error partial-forward
    s_waitcnt_depctr depctr_va_vcc(0)
    v_add_co_ci_u32 v1, vcc, v0, v4, vcc
    s_cbranch_scc1 inner
    v_mov_b32 v27, 0
    v_cmpx_lt_f32 v0, v1
    s_cbranch_scc1 outer
    s_endpgm
