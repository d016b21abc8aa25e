; TARGET gfx1310
; LLVM 23 gives it one of gfx1250's hazards, but not those of co-execution, nor gfx12.0's `sgpr-read`.
; STRICT
    v_exp_f32 v1, s0
    v_add_f32 v2, v1, v1
    s_mov_b32 s0, 0
    v_mov_b32 v3, s0
    s_getreg_b32 s4, hwreg(2)                                           ; EXPECT hazard error getreg-idle
    s_endpgm
