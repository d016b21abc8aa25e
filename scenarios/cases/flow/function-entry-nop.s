; TARGET gfx942
; The caller's last instructions are unknown, and the reader after the return too.
; STRICT
    .type f,@function
f:
    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)                             ; EXPECT ordering
    s_nop 15                                                            ; EXPECT ordering
    s_nop 3                                                             ; EXPECT ordering
    s_nop 0                                                             ; EXPECT redundant
    v_readfirstlane_b32 s4, v0
    s_nop 0                                                             ; EXPECT ordering
    s_setpc_b64 s[30:31]
