; TARGET gfx1100
; LLVM wants a real VALU between the two; ACO takes v_nop.
; STRICT
    v_cmpx_eq_u32 v0, v0
    v_permlane16_b32 v1, v2, 0, 0                                       ; EXPECT hazard error cmpx-permlane
    v_cmpx_eq_u32 v0, v0
    v_nop
    v_permlane16_b32 v1, v2, 0, 0                                       ; EXPECT hazard warning cmpx-permlane
    v_cmpx_eq_u32 v0, v0
    v_mov_b32 v2, v2                                                    ; EXPECT needed
    v_permlane16_b32 v1, v2, 0, 0
    s_endpgm
