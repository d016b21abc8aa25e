; TARGET gfx942
; s4 may be 1: then the load is issued and the wait skipped.
; STRICT
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 loaded
    global_load_dword v1, v0, s[0:1]
loaded:
    s_cmp_lt_u32 s4, 2
    s_cbranch_scc1 waited
    s_waitcnt vmcnt(0)
waited:
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    s_endpgm
