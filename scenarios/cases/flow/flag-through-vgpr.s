; TARGET gfx942
; LLVM inverts a uniform flag by way of a VGPR, and tests the result later.
    s_cmp_gt_i32 s4, 0
    s_cselect_b64 s[6:7], -1, 0
    v_cndmask_b32_e64 v3, 0, 1, s[6:7]
    v_cmp_ne_u32_e64 s[8:9], 1, v3
    s_andn2_b64 vcc, exec, s[6:7]
    s_cbranch_vccnz flow
    global_load_dword v1, v0, s[0:1]
flow:
    s_and_b64 vcc, exec, s[8:9]
    s_cbranch_vccnz use
    s_waitcnt vmcnt(0)
use:
    v_add_f32 v2, v1, v1
    s_endpgm
