; TARGET gfx900
; An address that a loop keeps changing leads somewhere unknown in the end.
; STRICT
    s_getpc_b64 s[64:65]
again:
    s_add_u32 s64, s64, 0x10000
    s_cbranch_vccz again
    s_setpc_b64 s[64:65]                                                ; EXPECT incomplete
