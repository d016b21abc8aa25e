; TARGET gfx1200
; STRICT
; However late it comes, the first wait on a field may end a hazard of the caller. A second one can't.
    .globl k
    .type k,@function
k:
    v_mov_b32 v0, s40
    s_mov_b32 s40, 1
    s_call_b64 s[30:31], f
    s_endpgm
    .type f,@function
f:
    s_wait_loadcnt_dscnt 0
    s_wait_expcnt 0
    s_wait_samplecnt 0
    s_wait_bvhcnt 0
    s_wait_kmcnt 0
    .rept 40
    v_mov_b32 v2, v3
    .endr
    s_wait_alu depctr_sa_sdst(0)                                        ; EXPECT ordering
    v_mov_b32 v1, s40
    s_wait_alu depctr_sa_sdst(0)                                        ; EXPECT redundant
    s_setpc_b64 s[30:31]
