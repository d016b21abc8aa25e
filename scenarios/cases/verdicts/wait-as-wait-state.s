; TARGET gfx942
; Nothing is in flight, but the wait is the one wait state after the transcendental.
; STRICT
    v_exp_f32 v1, v0
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
    v_mul_f32 v2, v1, v0
    s_endpgm
