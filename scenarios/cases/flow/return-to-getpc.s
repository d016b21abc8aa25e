; TARGET gfx900
; A handler goes back to the place that branched to it, and to no other.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_getpc_b64 s[38:39]
    s_cbranch_vccz handler
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_mov_b32 v2, v1
    global_load_dword v2, v0, s[0:1]
    s_getpc_b64 s[38:39]
    s_cbranch_vccz handler
    v_mov_b32 v1, 0
    s_endpgm
handler:
    s_add_u32 s56, s38, 4
    s_addc_u32 s57, s39, 0
    s_setpc_b64 s[56:57]
