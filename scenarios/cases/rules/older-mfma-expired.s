; TARGET gfx908
; The nearer MFMA hides the older one from LLVM also once its own hazard is over, and also beyond a branch.
; STRICT
    v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
    v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[16:19]
    s_nop 7
    v_accvgpr_read_b32 v4, a1                                           ; EXPECT hazard warning older-mfma
    s_nop 15
    v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
    s_cbranch_execnz next
next:
    v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[16:19]
    s_nop 7
    v_accvgpr_read_b32 v4, a1                                           ; EXPECT hazard warning older-mfma
    s_endpgm
