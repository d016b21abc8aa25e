; TARGET gfx1250
; STRICT
; A doubtful overwrite of a source does not hide the certain fault of the same instruction.
	ds_load_b32 v5, v6
	ds_load_b32 v7, v6
	global_store_b32 v3, v4, s[0:1]
	global_load_b32 v3, v2, s[0:1]
	v_mov_b32 v4, v5 ; EXPECT missing-wait error read-before-load
	s_endpgm
