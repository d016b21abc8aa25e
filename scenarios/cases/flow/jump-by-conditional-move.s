; TARGET gfx900
; Both outcomes of a conditional move are followed, and two that share a condition agree.
; STRICT
    s_getpc_b64 s[64:65]
here:
    s_mov_b32 s4, load - here
    s_mov_b32 s5, wait - here
    s_cmp_eq_u32 s8, 0
    s_cmov_b32 s4, skip - here
    s_cmov_b32 s5, use - here
    s_add_u32 s6, s64, s4
    s_addc_u32 s7, s65, 0
    s_setpc_b64 s[6:7]
load:
    global_load_dword v1, v0, s[0:1]
skip:
    s_add_u32 s6, s64, s5
    s_addc_u32 s7, s65, 0
    s_setpc_b64 s[6:7]
wait:
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
use:
    v_mov_b32 v2, v1
    s_endpgm
