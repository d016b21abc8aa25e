; TARGET gfx942
; One consumer of each rule that no other case has, each one wait state short.
; STRICT
    v_add_co_u32 v2, vcc, v0, v1
    s_nop 0
    v_addc_co_u32 v3, vcc, v0, v1, vcc                                  ; EXPECT hazard warning valu-sgpr-valu
    v_cmpx_eq_u32 vcc, v0, v1
    s_nop 2
    v_readlane_b32 s4, v0, 0                                            ; EXPECT hazard error valu-exec-lane
    s_nop 4
    v_rcp_f32 v4, v0
    global_load_lds_dword v4, s[0:1]                                    ; EXPECT hazard warning trans-forward
    v_pk_mul_f32 v[6:7], v[0:1], v[0:1]
    v_mov_b32 v8, v6                                                    ; EXPECT hazard warning dst-sel-forward
    v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[0:1], a[0:3]
    s_nop 3
    v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[0:1], a[0:3]             ; EXPECT hazard warning mfma-srcc-mixed
    v_mfma_f32_16x16x4_f32 a[16:19], v0, v1, 0
    s_nop 6
    v_mfma_f32_32x32x8_f16 a[16:31], v[0:1], v[0:1], a[16:31]           ; EXPECT hazard warning sgemm-xdl-srcc
    s_endpgm
