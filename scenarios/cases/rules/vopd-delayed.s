; TARGET gfx1100
; A pair can't miss a result for which s_delay_alu holds it back, or which it reads beside a VGPR of the other parity.
; STRICT
    v_mul_f32 v3, v1, v1
    v_dual_mul_f32 v8, v4, v13 :: v_dual_add_f32 v9, v5, v3             ; EXPECT hazard warning vopd-same-parity
    v_mul_f32 v3, v1, v1
    s_delay_alu instid0(VALU_DEP_1)
    v_dual_mul_f32 v8, v4, v13 :: v_dual_add_f32 v9, v5, v3
    v_mul_f32 v3, v1, v1
    v_dual_mul_f32 v8, v4, v12 :: v_dual_add_f32 v9, v5, v3
    s_endpgm
