; TARGET gfx942
; The repair of the warning would cover the LDS read too, but the error stands by itself.
; STRICT
    ds_read_b32 v5, v0
    flat_load_dword v4, v[2:3]
    s_waitcnt vmcnt(0)
    v_mov_b32 v6, v4                                                    ; EXPECT missing-wait warning
    v_mov_b32 v6, v5                                                    ; EXPECT missing-wait error
    s_endpgm
