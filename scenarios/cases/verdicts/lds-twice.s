; TARGET gfx900
; LLVM waits between two LDS reads into one register, and ACO does not.
; STRICT
    ds_read_b32 v1, v0
    s_waitcnt lgkmcnt(0)                                                ; EXPECT kept
    ds_read_b32 v1, v0 offset:4
    ds_read_b32 v1, v0 offset:8
    s_endpgm
