; TARGET gfx900
; One consumer of each rule that no other case has.
; STRICT
    v_cmp_eq_u32 vcc, v0, v1
    s_nop 2
    v_div_fmas_f32 v2, v0, v0, v0                                       ; EXPECT hazard error valu-vcc-div-fmas
    v_cmp_eq_u32 vcc, v0, v1
    s_nop 3
    v_mov_b32 v2, src_vccz                                              ; EXPECT hazard error valu-vccz-execz
    v_cmpx_eq_u32 vcc, v0, v1
    s_nop 3
    global_store_dword v0, v1, s[0:1]                                   ; EXPECT hazard warning valu-sgpr-vmem
    global_store_dwordx4 v0, v[4:7], s[0:1]
    global_load_dword v4, v0, s[0:1]                                    ; EXPECT hazard warning store-data-overwrite
    s_mov_b32 vcc_lo, 0
    s_cbranch_vccz half                                                 ; EXPECT hazard error partial-vcc-vccz
half:
    s_mov_b32 vcc_hi, 0
    s_mov_b64 vcc, vcc                                                  ; EXPECT needed
    s_cbranch_vccz whole
whole:
    s_endpgm
