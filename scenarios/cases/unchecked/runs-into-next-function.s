; TARGET gfx942
; The hardware runs on past a symbol.
; STRICT
.globl a
.type a,@function
a:
    global_load_dword v1, v0, s[0:1]
.type b,@function
b:
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    s_endpgm
