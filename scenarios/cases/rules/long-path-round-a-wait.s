; TARGET gfx900
; STRICT
; The wait serves one path, and a shorter one that is still long lacks it.
    global_load_dword v1, v0, s[0:1]
    s_cbranch_execz far
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
far:
    .rept 40
    s_cbranch_vccz 0
    .endr
    v_not_b32 v2, v1                                                    ; EXPECT missing-wait error read-before-load
    s_endpgm
