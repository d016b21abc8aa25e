; TARGET gfx942
; The load and its wait are under one condition, so no path has the one without the other.
; STRICT
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 loaded
    global_load_dword v1, v0, s[0:1]
loaded:
    s_add_u32 s5, s5, 1
    s_cmp_lt_u32 s4, 1
    s_cbranch_scc1 waited
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
waited:
    v_mov_b32 v2, v1
    s_endpgm
