; TARGET gfx600
; A store that is complete has read its data. One that may not be has not.
; STRICT
    buffer_store_dword v0, off, s[0:3], 0
    buffer_store_dword v1, off, s[0:3], 0 offset:4
    s_waitcnt vmcnt(1)                                                  ; EXPECT needed
    v_mov_b32 v0, 0
    v_mov_b32 v1, 0                                                     ; EXPECT missing-wait error source-overwritten
    s_waitcnt vmcnt(0)
; Either field would do, so only one can go.
    buffer_store_dword v0, off, s[0:3], 0
    s_waitcnt vmcnt(0) expcnt(0)                                        ; EXPECT too-strong s_waitcnt expcnt(0)
    v_mov_b32 v0, 0
    s_endpgm
