; TARGET gfx900
; The hardware reads four bits of the count, so `s_nop 16` is one wait state.
; STRICT
    v_readfirstlane_b32 s4, v0
    s_nop 16
    v_readlane_b32 s5, v1, s4                                           ; EXPECT hazard error valu-sgpr-lane-select
    s_endpgm
