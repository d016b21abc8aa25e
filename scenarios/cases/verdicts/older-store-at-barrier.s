; TARGET gfx900
; The younger store crosses the barrier anyway, but the wait still holds the older one back.
; STRICT
    global_store_dword v0, v1, s[0:1]
    global_store_dword v0, v1, s[2:3]
    s_waitcnt vmcnt(1)                                                  ; EXPECT ordering
    s_barrier
    s_endpgm
