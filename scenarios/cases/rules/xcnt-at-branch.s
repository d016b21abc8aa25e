; TARGET gfx1250
; Later LLVM counts on a branch to drain xcnt. That is believed, but not relied on in advice.
; STRICT
    global_store_b32 v0, v1, s[0:1]
    s_branch next
next:
    s_wait_xcnt 0                                                       ; EXPECT kept
    v_mov_b32 v0, 0
    global_store_b32 v2, v1, s[0:1]
    s_branch last
last:
    v_mov_b32 v2, 0
    s_endpgm
