; TARGET gfx1200
; Reduced from the `message` kernel. VCC reaches the join from a VALU on one path and from an SALU on the other.
; LLVM 22 lets the SALU read end both hazards, though it ends only the first, and adds no wait.
; STRICT
    v_cndmask_b32 v0, 0, v1, vcc_lo
    v_cmp_ne_u32 vcc_lo, 0, v8
    s_cbranch_execz join
    s_or_b32 vcc_lo, s1, s0
join:
    s_and_b32 s1, vcc_lo, exec_lo                                       ; EXPECT hazard error sgpr-read
    s_endpgm
