; TARGET gfx942
; This address is in LDS, so the missing lgkmcnt is an error. The second is unknown.
; STRICT
    s_mov_b64 s[4:5], src_shared_base
    v_mov_b32 v3, s5
    flat_load_dword v4, v[2:3]
    s_waitcnt vmcnt(0)
    v_mov_b32 v5, v4                                                    ; EXPECT missing-wait error
    flat_load_dword v6, v[0:1]
    s_waitcnt vmcnt(0)
    v_mov_b32 v5, v6                                                    ; EXPECT missing-wait warning
    s_endpgm
