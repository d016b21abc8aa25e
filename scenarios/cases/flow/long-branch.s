; TARGET gfx900
; A jump through s_getpc and s_setpc is followed, so the load is still pending at its target.
; STRICT
    global_load_dword v1, v0, s[0:1]
    s_getpc_b64 s[4:5]
after:
    s_add_u32 s4, s4, (far-after)&4294967295
    s_addc_u32 s5, s5, (far-after)>>32
    s_setpc_b64 s[4:5]
    s_waitcnt vmcnt(0)                                                  ; EXPECT padding
far:
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error read-before-load
    s_endpgm
