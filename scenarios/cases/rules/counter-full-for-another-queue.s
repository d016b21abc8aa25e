; TARGET gfx908
; STRICT
; Fifteen LDS reads fill lgkmcnt, so the scalar load can't issue before the first is complete. The second need not be.
    ds_read_b32 v0, v16
    ds_read_b32 v1, v16
    .rept 13
    ds_read_b32 v2, v16
    .endr
    s_load_dword s7, s[18:19], 0x4
    v_not_b32 v0, v0
    v_not_b32 v1, v1                                                    ; EXPECT missing-wait error read-before-load
    s_endpgm
