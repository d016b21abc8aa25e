; TARGET gfx942
; The hardware runs on past the stated size.
; STRICT
.type k,@function
k:
    s_cbranch_scc0 more
    s_endpgm
more:
    global_load_dword v1, v0, s[0:1]
.size k, . - k
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    s_endpgm
