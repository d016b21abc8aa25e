; TARGET gfx1030
; Fill is no advice to act on.
; STRICT
    s_mov_b32 s4, 0
    .p2align 3                                                          ; EXPECT padding
again:
    s_cbranch_vccz again
    s_endpgm
    s_nop 0                                                             ; EXPECT padding
