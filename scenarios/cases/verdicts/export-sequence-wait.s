; TARGET gfx1151
; STRICT
; v2 alone would allow a count of 1, but the sequence after an export asks for 0.
	exp mrtz v0, v2, off, off
	exp mrtz v4, v5, off, off
	s_setprio 0
	s_waitcnt_expcnt null, 0 ; EXPECT needed
	s_nop 0
	s_nop 0
	s_setprio 2
	lds_param_load v2, attr0.x wait_vdst:15
	s_endpgm
