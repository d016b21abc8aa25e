; TARGET gfx900
; An instruction that both reads and writes a pending register is reported for the read.
; STRICT
    global_load_dword v0, v[2:3], off
    v_xor_b32 v0, v0, v1                                                ; EXPECT missing-wait error read-before-load
    s_endpgm
