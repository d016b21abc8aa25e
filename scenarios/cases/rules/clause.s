; TARGET gfx1100
; The guide both forbids and allows a wait inside a clause. A nop may stand there, and counts toward its length.
; STRICT
    s_clause 2                                                          ; EXPECT hazard warning malformed-clause
    global_load_b32 v1, v0, s[0:1]
    global_load_b32 v2, v0, s[0:1]
    s_waitcnt vmcnt(0)
    s_clause 2
    global_load_b32 v3, v1, s[0:1]
    s_nop 0                                                             ; EXPECT needed
    global_load_b32 v4, v2, s[0:1]
    s_endpgm
