; TARGET gfx900
; A branch into the middle of an instruction is not guessed at.
; STRICT
    s_cbranch_scc1 1                                                    ; EXPECT incomplete
    v_add3_u32 v1, v0, v0, v0
    s_endpgm
