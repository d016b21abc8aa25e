; TARGET gfx942
; A copy may be in flight at a barrier if another barrier comes before its bytes are read.
; STRICT
    v_and_b32 v1, 0x3ff, v0
    v_bfe_u32 v2, v0, 6, 2
    s_nop 0
    v_readfirstlane_b32 s4, v2
    s_mul_i32 s4, s4, 0x410
    s_add_i32 m0, s4, 0x4000
    v_lshrrev_b32 v3, 1, v1
    v_or3_b32 v3, v3, v2, 64
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    s_barrier
    ds_read_b32 v4, v3
    s_waitcnt vmcnt(0) lgkmcnt(0)                                       ; EXPECT ordering
    s_barrier
    ds_read_b32 v5, v3 offset:0x4000
    s_endpgm
