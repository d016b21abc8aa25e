; TARGET gfx942
; One kernel needs the wait of `use`, and neither needs the nop of `idle`.
; STRICT
.macro use
    s_waitcnt vmcnt(0)
    v_mov_b32 v2, v1
.endm
.macro idle
    s_nop 0
.endm
first:
    use    ; EXPECT kept
    idle    ; EXPECT redundant
    s_endpgm
second:
    global_load_dword v1, v0, s[0:1]
    use    ; EXPECT needed
    idle    ; EXPECT redundant
    s_endpgm
