; TARGET gfx1030
; Faults before a word that is no instruction still count.
; STRICT
    global_load_dword v1, v0, s[0:1]
    v_mov_b32 v2, v1                                                    ; EXPECT missing-wait error
    .long 0xffffffff                                                    ; EXPECT incomplete
    s_endpgm
