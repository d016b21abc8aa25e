; TARGET gfx1250
; AMD's guide, LLVM and hipBLASLt agree only where the consumer of a transcendental is a WMMA.
; STRICT
    v_exp_f32 v0, v40
    v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]         ; EXPECT hazard error trans-coexec
    v_exp_f32 v41, v40
    v_add_f32 v42, v41, v41                                             ; EXPECT hazard warning trans-coexec
    v_exp_f32 v43, v40
    v_log_f32 v44, v43                                                  ; EXPECT hazard warning trans-coexec
    s_endpgm
