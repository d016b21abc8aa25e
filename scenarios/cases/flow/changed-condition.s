; TARGET gfx942
; The register changes between the two tests, so they tell nothing of each other.
; STRICT
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 loaded
    global_load_dword v1, v0, s[0:1]
loaded:
    s_sub_u32 s4, s4, 1
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 waited
    s_waitcnt vmcnt(0)
waited:
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    s_endpgm
