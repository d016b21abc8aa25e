; TARGET gfx1200
; The addend allows for the wait, so deleting it would move the address.
; STRICT
    s_getpc_b64 s[0:1]
    s_wait_alu depctr_sa_sdst(0)                                        ; EXPECT kept
    s_add_co_u32 s0, s0, table@rel32@lo+8
    s_add_co_ci_u32 s1, s1, table@rel32@hi+16
    s_endpgm
