; TARGET gfx942
; Code that a branch skips is checked, also where it runs into the rest. Dead code that is right changes nothing.
; STRICT
    s_branch rest
    v_mov_b32 v3, 0
    s_branch rest
    global_load_dword v1, v0, s[0:1]
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    global_load_dword v4, v0, s[0:1]
rest:
    v_mov_b32 v5, v4    ; EXPECT missing-wait error
    s_endpgm
