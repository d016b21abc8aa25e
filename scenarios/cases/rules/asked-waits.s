; TARGET gfx1250
; No rule needs these waits, but a source asks for each.
; STRICT
    s_wait_xcnt 0                                                       ; EXPECT kept
    s_prefetch_data s[0:1], 0, null, 0
    v_exp_f16 v1.l, v0.l
    v_nop
    s_wait_alu depctr_va_vdst(0)                                        ; EXPECT kept
    v_add_f16 v1.h, v2.l, v2.l
    s_endpgm
