; TARGET gfx942
; The kernel that is switched off needs the wait of the macro.
; STRICT
.macro use
    s_waitcnt vmcnt(0)
    v_mov_b32 v2, v1
.endm
first:
    use    ; EXPECT kept
    s_endpgm
second:
    v_mov_b32 v1, 0
.ifdef BIAS
    global_load_dword v1, v0, s[0:1]
    use
.endif
    s_endpgm
