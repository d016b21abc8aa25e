; TARGET gfx942
; Every executable section is checked.
; STRICT
    s_endpgm
.section .text.cold,"ax",@progbits
    global_load_dword v1, v0, s[0:1]
    v_mov_b32 v2, v1    ; EXPECT missing-wait error
    s_endpgm
