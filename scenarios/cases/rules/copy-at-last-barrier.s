; TARGET gfx942
; The barrier after which a copy's bytes are read is the one that publishes it, whatever follows.
; STRICT
    v_lshlrev_b32 v1, 2, v0
    s_mov_b32 m0, s4
    s_nop 0
    global_load_lds_dword v1, s[0:1]
    s_barrier                                                           ; EXPECT missing-wait warning lds-at-barrier
    s_waitcnt vmcnt(0)
    ds_read_b32 v4, v1
    s_waitcnt lgkmcnt(0)
    s_barrier
    s_endpgm
