; TARGET gfx942
; Matrix C is forwarded within one opcode. The sources disagree on two opcodes of as many passes.
; STRICT
    v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
    v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
    v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]             ; EXPECT hazard warning mfma-srcc-mixed
    s_nop 15
    v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
    v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], a[0:3]             ; EXPECT hazard error mfma-srcc-mixed
    s_endpgm
