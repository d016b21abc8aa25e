; TARGET gfx950
; The low words are equal and the pair is not, so the branch is never taken.
    global_load_dword v1, v0, s[0:1]
    s_getpc_b64 s[8:9]
.Lpc:
    s_add_u32 s8, s8, .Lend-.Lpc
    s_addc_u32 s9, s9, 0
    s_mov_b32 s4, 0
    s_mov_b32 s5, 1
    s_cmp_eq_u64 s[4:5], 0
    s_cbranch_scc1 .Lout
    v_add_f32 v2, v1, v1    ; EXPECT missing-wait error
    s_endpgm
.Lout:
    s_setpc_b64 s[8:9]
.Lend:
    s_endpgm
