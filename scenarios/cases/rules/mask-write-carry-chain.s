; TARGET gfx1100 wave64
; STRICT
; For ACO, a VALU's own read of an SGPR ends the exposure before its write, so only LLVM waits here.
	v_cndmask_b32_e32 v0, v1, v2, vcc
	v_add_co_ci_u32_e32 v3, vcc, v1, v2, vcc
	v_mov_b32 v4, vcc_lo ; EXPECT hazard warning mask-write
	s_endpgm
