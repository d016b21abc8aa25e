; TARGET gfx1250
; EXEC is not restored, and may have no lane. Then the flag is lost on its way to VCC.
    v_cmp_eq_u32 vcc_lo, 0, v0
    s_and_saveexec_b32 s8, vcc_lo
    s_xor_b32 s8, exec_lo, s8
    s_cbranch_execz else
    v_mov_b32 v3, 1
else:
    s_and_not1_saveexec_b32 s8, s8
    v_mov_b32 v3, 2
    s_cmp_lg_u32 s4, 0
    s_cselect_b32 s6, -1, 0
    s_cbranch_scc0 flow
    global_load_b32 v1, v0, s[0:1]
flow:
    s_and_b32 vcc_lo, exec_lo, s6
    s_cbranch_vccz use
    s_wait_loadcnt 0
use:
    v_add_f32 v2, v1, v1    ; EXPECT missing-wait
    s_endpgm
