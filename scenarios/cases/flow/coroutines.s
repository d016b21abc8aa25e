; TARGET gfx900
; Two routines take turns. Each resumes only where it left off.
; STRICT
    s_getpc_b64 s[64:65]
here:
    s_mov_b32 s4, other - here + 8
    s_addk_i32 s4, -8
    s_add_u32 s64, s64, s4
    s_addc_u32 s65, s65, 0
first:
    global_load_dword v1, v0, s[0:1]
    s_swappc_b64 s[64:65], s[64:65]
    global_load_dword v2, v0, s[0:1]
    s_swappc_b64 s[64:65], s[64:65]
    s_cbranch_vccz first
    s_endpgm
other:
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_mov_b32 v3, v1
    s_swappc_b64 s[64:65], s[64:65]
    v_mov_b32 v3, v1
    v_mov_b32 v3, v2                                                    ; EXPECT missing-wait error read-before-load
    s_swappc_b64 s[64:65], s[64:65]
    s_branch other
