; TARGET gfx900
; Either of two addresses may be called, and one of the callees reads the load.
; STRICT
    s_getpc_b64 s[4:5]
one:
    s_add_u32 s4, s4, harmless-one
    s_addc_u32 s5, s5, 0
    s_cbranch_vccz call
    s_getpc_b64 s[4:5]
two:
    s_add_u32 s4, s4, reader-two
    s_addc_u32 s5, s5, 0
call:
    global_load_dword v1, v0, s[0:1]
    s_swappc_b64 s[30:31], s[4:5]
    s_endpgm
harmless:
    s_setpc_b64 s[30:31]
reader:
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    s_setpc_b64 s[30:31]
