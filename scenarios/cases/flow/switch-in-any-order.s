; TARGET gfx1201
; The four cases of two inner bits are tested out of order.
    global_load_b32 v1, v0, s[0:1]
    s_and_b32 s5, s4, 12
    s_cmp_eq_u32 s5, 8
    s_cbranch_scc1 drain
    s_cmp_eq_u32 s5, 4
    s_cbranch_scc1 drain
    s_cmp_eq_u32 s5, 12
    s_cbranch_scc1 drain
    s_cmp_lg_u32 s5, 0
    s_cbranch_scc1 use
drain:
    s_wait_loadcnt 0
use:
    v_add_f32 v2, v1, v1
    s_endpgm
