; TARGET gfx1250:b0
; The stepping B0 needs one VALU after this WMMA.
; STRICT
    v_wmma_f32_16x16x64_fp8_fp8 v[16:23], v[0:7], v[8:15], v[16:23]
    v_nop
    v_add_f32 v32, v16, v16
    v_nop
    v_nop
    v_nop
    v_wmma_f32_16x16x64_fp8_fp8 v[16:23], v[0:7], v[8:15], v[16:23]
    v_nop
    v_nop
    v_wmma_f32_16x16x64_fp8_fp8 v[24:31], v[16:23], v[8:15], v[24:31]
    s_endpgm
