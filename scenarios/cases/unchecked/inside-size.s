; TARGET gfx942
; Two kernels and a function share one symbol.
; STRICT
.type k,@function
k:
    s_endpgm
    global_load_dword v1, v0, s[0:1]
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    s_endpgm
    ds_read_b32 v1, v0
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    s_setpc_b64 s[30:31]
.size k, . - k
