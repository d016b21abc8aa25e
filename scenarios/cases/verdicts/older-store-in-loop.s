; TARGET gfx1030
; Only the store of an earlier trip is old enough for this wait.
; STRICT
again:
    global_store_dword v0, v1, s[0:1]
    s_waitcnt_vscnt null, 9                                             ; EXPECT ordering
    s_cbranch_vccz again
    s_endpgm
