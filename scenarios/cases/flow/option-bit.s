; TARGET gfx1100
; One bit of an argument is tested in two ways.
    s_bitcmp1_b32 s4, 3
    s_cbranch_scc0 flow
    global_load_b32 v1, v0, s[0:1]
flow:
    s_and_b32 s5, s4, 0x18
    s_cbranch_scc0 use
    s_waitcnt vmcnt(0)
use:
    v_add_f32 v2, v1, v1
    s_endpgm
