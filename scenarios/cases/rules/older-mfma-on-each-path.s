; TARGET gfx908
; A nearer MFMA hides the older one only if every short path has it.
; STRICT
    v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
    s_cbranch_execnz middle
middle:
    v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[16:19]
    s_cbranch_execnz last
last:
    s_nop 5
    v_accvgpr_read_b32 v4, a1                                           ; EXPECT hazard warning older-mfma
    s_nop 15
    v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
    s_cbranch_execnz skipped
    v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[16:19]
skipped:
    s_nop 6
    v_accvgpr_read_b32 v4, a1                                           ; EXPECT hazard error mfma-valu-read
    s_endpgm
