; TARGET gfx942
; LLVM 22 counts wait states from the VALU even if an SALU has replaced its result. A select's mask is a carry-in.
; STRICT
    v_readlane_b32 s8, v3, 0
    s_and_b32 s8, s8, 0xffffff
    v_mul_lo_u32 v6, v5, s8                                             ; EXPECT hazard warning valu-sgpr-valu
    v_readlane_b32 s9, v3, 1
    s_and_b32 s10, s9, 0xffffff
    v_mul_lo_u32 v6, v5, s9                                             ; EXPECT hazard error valu-sgpr-valu
    v_cmp_u_f32 s[4:5], v1, v1
    v_cndmask_b32 v2, v0, v1, s[4:5]                                    ; EXPECT hazard warning valu-sgpr-valu
    s_endpgm
