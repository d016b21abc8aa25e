; TARGET gfx942
; The stall of packed f32 leaves this read short of the guide's 7 wait states. aiter's block-scale GEMMs read so after
; two packed instructions, and are right on chips. Nothing speaks for one.
; STRICT
    v_mfma_f32_16x16x32_fp8_fp8 v[0:3], v[20:21], v[22:23], 0
    v_pk_fma_f32 v[10:11], v[12:13], v[14:15], v[10:11]
    v_pk_fma_f32 v[16:17], v[12:13], v[14:15], v[16:17]
    v_pk_fma_f32 v[18:19], v[0:1], v[14:15], v[18:19]                   ; EXPECT hazard warning mfma-valu-read
    s_nop 15
    v_mfma_f32_16x16x32_fp8_fp8 v[0:3], v[20:21], v[22:23], 0
    v_pk_fma_f32 v[10:11], v[12:13], v[14:15], v[10:11]
    v_pk_fma_f32 v[18:19], v[0:1], v[14:15], v[18:19]                   ; EXPECT hazard error mfma-valu-read
    s_endpgm
