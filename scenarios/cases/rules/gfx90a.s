; TARGET gfx90a
; One consumer of each rule that no other case has, each one wait state short.
; STRICT
    v_dot4_i32_i8 v3, v0, v1, v2
    s_nop 1
    v_mov_b32 v3, 0                                                     ; EXPECT hazard error dot-overwrite
    v_dot4_i32_i8 v4, v0, v1, v2
    s_nop 1
    v_mfma_f32_4x4x1f32 a[0:3], v4, v1, a[0:3]                          ; EXPECT hazard warning dot-mfma
    s_nop 3
    ds_write_b32 v0, a0                                                 ; EXPECT hazard error mfma-mem-read
    v_mfma_f32_4x4x1f32 a[4:7], v0, v1, 0
    s_nop 3
    ds_read_b32 a4, v0                                                  ; EXPECT hazard warning mfma-overwrite
    v_mfma_f32_4x4x1f32 a[8:11], v0, v1, a[12:15]
    ds_read_b32 a12, v0                                                 ; EXPECT hazard warning mfma-srcc-overwrite
    v_mfma_f64_4x4x4f64 a[16:17], v[0:1], v[0:1], a[16:17]
    s_nop 2
    v_mfma_f64_4x4x4f64 a[16:17], v[0:1], v[0:1], a[16:17]              ; EXPECT hazard error mfma-srcc-exact
    s_endpgm
