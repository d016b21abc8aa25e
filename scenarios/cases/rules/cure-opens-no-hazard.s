; TARGET gfx1100 wave64
; STRICT
; The VALU that would cure the permlane must not count among those between the two writes.
	v_xor_b32 v7, v6, v2
	s_or_b64 exec, exec, s[32:33]
	v_cmpx_lt_f32 v2, v5
	v_permlane16_b32 v1, v6, s2, 0 ; EXPECT hazard error cmpx-permlane
	v_add_f32 v4, v7, v1 ; EXPECT hazard error partial-forward
	s_endpgm
