; TARGET gfx908
; One consumer of each rule that no other case has, each one wait state short.
; STRICT
    v_cmpx_eq_u32 vcc, v10, v11
    s_nop 2
    v_accvgpr_write_b32 a40, 0                                          ; EXPECT hazard error valu-exec-mfma
    v_mov_b32 v1, 0
    s_nop 0
    v_accvgpr_write_b32 a0, v1                                          ; EXPECT hazard error valu-vgpr-mfma
    v_mfma_f32_4x4x1f32 a[0:3], v2, v3, a[0:3]                          ; EXPECT hazard error accwrite-srcc
    s_nop 0
    v_mfma_f32_16x16x1f32 a[16:31], v2, v3, a[0:15]                     ; EXPECT hazard error mfma-srcc-overlap
    s_nop 2
    v_mfma_f32_4x4x1f32 a[32:35], a16, v3, a[32:35]                     ; EXPECT hazard error mfma-srcab
    v_accvgpr_write_b32 a41, 0
    s_nop 1
    v_accvgpr_read_b32 v5, a41                                          ; EXPECT hazard error accwrite-read
    s_nop 0
    ds_write_b32 v0, v5                                                 ; EXPECT hazard error accread-mem
    s_endpgm
