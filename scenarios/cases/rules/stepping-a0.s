; TARGET gfx1250:a0
; The stepping A0 needs four VALUs after this WMMA.
; STRICT
    v_wmma_f32_16x16x64_fp8_fp8 v[16:23], v[0:7], v[8:15], v[16:23]
    v_nop
    v_add_f32 v32, v16, v16                                             ; EXPECT hazard error wmma-coexec-valu
    v_nop
    v_nop
    v_nop
    v_wmma_f32_16x16x64_fp8_fp8 v[16:23], v[0:7], v[8:15], v[16:23]
    v_nop
    v_nop
    v_wmma_f32_16x16x64_fp8_fp8 v[24:31], v[16:23], v[8:15], v[24:31]   ; EXPECT hazard error wmma-coexec-wmma
    s_endpgm
