; TARGET gfx1100
; On gfx11 a clause holds one type of instruction, and loads and stores are two.
; STRICT
    s_clause 1                                                          ; EXPECT hazard error malformed-clause
    global_load_b32 v1, v0, s[0:1]
    global_store_b32 v0, v2, s[0:1]
    s_clause 1
    global_load_b32 v3, v0, s[0:1]
    buffer_load_b32 v4, v0, s[4:7], 0 offen
    s_clause 1                                                          ; EXPECT hazard error malformed-clause
    s_load_b32 s8, s[0:1], 0
    global_load_b32 v5, v0, s[0:1]
    s_clause 1
    v_mov_b32 v6, 0
    v_mov_b32 v7, 0
    s_endpgm
