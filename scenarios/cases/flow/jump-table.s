; TARGET gfx900
; A jump to a loaded address can't be followed, so nothing is called clean.
; STRICT
    s_load_dwordx2 s[4:5], s[0:1], s2
    s_waitcnt lgkmcnt(0)                                                ; EXPECT unknown
    s_setpc_b64 s[4:5]                                                  ; EXPECT incomplete
    s_endpgm
