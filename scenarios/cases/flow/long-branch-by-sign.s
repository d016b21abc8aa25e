; TARGET gfx942
; Generated GEMMs pick the direction of a long branch at run time. Only one arm can execute.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_getpc_b64 s[4:5]
after:
    s_add_i32 s6, far-after, 0
    s_cmp_ge_i32 s6, 0
    s_cbranch_scc1 forward
    s_abs_i32 s6, s6
    s_sub_u32 s4, s4, s6
    s_subb_u32 s5, s5, 0
    s_setpc_b64 s[4:5]
forward:
    s_add_u32 s4, s4, s6
    s_addc_u32 s5, s5, 0
    s_setpc_b64 s[4:5]
far:
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_mov_b32 v2, v1
    s_endpgm
