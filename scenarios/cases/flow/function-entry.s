; TARGET gfx900
; A function may not touch a register before it drains, nor return with a load pending.
; STRICT
    .type f,@function
f:
    v_mov_b32 v1, v0                                                    ; EXPECT missing-wait warning pending-at-entry
    global_load_dword v0, v[2:3], off
    s_setpc_b64 s[30:31]                                                ; EXPECT missing-wait warning pending-at-return
