	v_mov_b32 v3, v1
	v_mov_b32 v4, v2
