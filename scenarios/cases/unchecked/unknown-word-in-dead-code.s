; TARGET gfx942
; What is passed over is not clean.
; STRICT
    s_endpgm
.Lmore:
    v_mov_b32 v1, 0
.long 0xffffffff    ; EXPECT incomplete
    s_endpgm
