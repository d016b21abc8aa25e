; TARGET gfx950
; The flag has one lane only, so the other lanes make the branch skip the second wait.
    global_load_dword v1, v0, s[0:1]
    s_mov_b64 s[6:7], 1
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 flow
    s_waitcnt vmcnt(0)
    s_mov_b64 s[6:7], 0
flow:
    s_andn2_b64 vcc, exec, s[6:7]
    s_cbranch_vccnz use
    s_waitcnt vmcnt(0)
use:
    v_add_f32 v2, v1, v1    ; EXPECT missing-wait
    s_endpgm
