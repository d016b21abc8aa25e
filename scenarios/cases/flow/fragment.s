; TARGET gfx942
; Text that just ends returns to unknown code.
; STRICT
    global_load_dword v1, v0, s[0:1]                                    ; EXPECT missing-wait warning pending-at-return
