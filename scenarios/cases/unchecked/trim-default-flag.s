; TARGET gfx942
; This build never issues the load, but with --defsym BIAS=1 the last wait is needed.
.ifndef BIAS
.set BIAS, 0
.endif
    s_movk_i32 s4, BIAS
    s_waitcnt 0
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 use
    global_load_dword v1, v0, s[0:1]
use:
    s_waitcnt vmcnt(0)    ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
